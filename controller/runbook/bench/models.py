"""The models that a benchmark calls, and the count of what they use."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from runbook.bench.records import Json, Tokens
from runbook.errors import UsageError
from runbook.llm import Conversation, Endpoint, Part, Reply, Usage
from runbook.settings import Settings


class Meter:
    """One step's tokens. They are counted even if the step then fails."""

    def __init__(self) -> None:
        self.tokens = Tokens()

    def add(self, usage: Usage, calls: int = 1) -> None:
        self.tokens.add(Tokens(calls, **asdict(usage)))

    def reply(self, conversation: Conversation) -> Reply:
        reply = conversation.reply()
        self.add(reply.usage)
        return reply

    def ask(self, endpoint: Endpoint, system: str, parts: Part | Sequence[Part]) -> Reply:
        conversation = Conversation(endpoint, system)
        conversation.add_user(parts)
        return self.reply(conversation)


def _setting(role: str, name: str) -> Any:
    variable = os.environ.get(f"RUNBOOK_{role}_{name}".upper())
    return variable or getattr(Settings.load(), f"{role}_{name}", None)


def is_named(role: str, model: str | None, base_url: str | None) -> bool:
    return bool(model or base_url or _setting(role, "model") or _setting(role, "base_url"))


def role_endpoint(
    role: str, model: str | None, base_url: str | None, default: str = "", **sampling: Any
) -> Endpoint:
    """From the flags, or else RUNBOOK_<ROLE>_MODEL, _BASE_URL and _API_KEY.

    The user must name a model or an address: a key in the environment alone sends nothing.
    """
    model, base_url = model or _setting(role, "model"), base_url or _setting(role, "base_url")
    if not model and not (base_url and default):
        paper = f" (the benchmark's own is {default})" if default else ""
        raise UsageError(
            f"This run needs its {role} model: "
            f"name it with --{role}-model and --{role}-base-url{paper}."
        )
    endpoint = Endpoint(
        model=model or default, base_url=base_url, api_key=_setting(role, "api_key"), **sampling
    )
    endpoint.client()  # refuses a malformed address or a missing key before any work is paid for
    return endpoint


def settings_of(endpoint: Endpoint) -> Json:
    """What can change its replies. A server may move between sittings, so not its address."""
    return endpoint.model_dump(exclude={"base_url", "api_key", "api", "timeout", "retries"})


def address_of(endpoint: Endpoint) -> str:
    """Without the parts of a URL in which people put keys."""
    parts = urlsplit(endpoint.url)
    return endpoint.redact(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}")
