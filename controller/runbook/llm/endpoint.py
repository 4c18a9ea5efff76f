"""Where a model is served, and which key may be sent there."""

import os
import re
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr

from runbook.errors import RunbookError
from runbook.masking import MASK, mask

if TYPE_CHECKING:
    from openai import OpenAI

_OPENAI_URL = "https://api.openai.com/v1"
_ABOUT_IMAGES = r"(?i)image|multi-?modal|\bvision"
# A model that does take images names them too, when there are too many or the prompt is too long.
_ABOUT_AMOUNTS = r"(?i)at most [1-9]|too (many|large|long)|longer than|exceed"


class ModelError(RunbookError):
    """A model call failed. `status` and `detail` are the server's, if it answered."""

    def __init__(self, message: str, status: int | None = None, detail: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.detail = detail

    @property
    def refuses_images(self) -> bool:
        """vLLM and Ollama say so with 400, llama.cpp with 500, and gateways with 404 or 422."""
        return (
            self.status in (400, 404, 422, 500)
            and bool(re.search(_ABOUT_IMAGES, self.detail))
            and not re.search(_ABOUT_AMOUNTS, self.detail)
        )


class Endpoint(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    model: str = Field(min_length=1)
    base_url: str | None = None
    api_key: SecretStr | None = None
    api: Literal["auto", "responses", "chat"] = "auto"
    reasoning_effort: str | None = None
    temperature: float | None = None
    top_p: float | None = None
    max_output_tokens: int | None = Field(default=None, gt=0)
    extra_body: dict[str, Any] = Field(default_factory=dict)
    timeout: float = Field(default=600, gt=0)  # seconds for each attempt
    retries: int = Field(default=2, ge=0)

    @property
    def url(self) -> str:
        url = self.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL
        return url.strip().rstrip("/")

    @property
    def is_openai(self) -> bool:
        scheme, host = self._origin()
        return scheme == "https" and f".{host}".endswith(".api.openai.com")

    @property
    def resolved_api(self) -> Literal["responses", "chat"]:
        if self.api != "auto":
            return self.api
        return "responses" if self.is_openai else "chat"

    def client(self) -> "OpenAI":
        """The SDK's client, shared by every endpoint with the same connection settings."""
        from runbook.llm.transport import connect

        scheme, host = self._origin()
        key = self._key()
        if scheme not in ("http", "https") or not host or not self.url.isprintable():
            raise self.error("is not an HTTP address; give one like http://localhost:8000/v1")
        if self.is_openai and not key:
            raise self.error("needs a key; set OPENAI_API_KEY, or name a local server's base URL")
        if not (key.isascii() and key.isprintable()):
            raise self.error("has a key with characters that no key holds; copy the key again")
        return connect(self.url, key, self._uses_environment(), self.timeout, self.retries)

    def error(self, problem: str, status: int | None = None, detail: str = "") -> ModelError:
        message = self.redact(f"The model endpoint {self.url} {problem}.")
        return ModelError(message, status, self.redact(detail))

    def abandoned(self, ending: str) -> ModelError:
        """For half a reply that came with status 200."""
        return self.error(f"gave up on its reply ({ending}); try again, or see its log", 200)

    def redact(self, text: str) -> str:
        """The text without this endpoint's key, or any other secret."""
        key = self._key()
        # Stand-ins such as "x" or "EMPTY" are no secret, and are found inside ordinary words.
        return mask(text.replace(key, MASK) if len(key) > 5 else text)

    def _origin(self) -> tuple[str, str]:
        try:
            parts = urlsplit(self.url)
            _ = parts.port  # raises unless it is a number
        except ValueError:
            return "", ""
        return parts.scheme, parts.hostname or ""

    def _uses_environment(self) -> bool:
        return self.is_openai or not self.base_url

    def _key(self) -> str:
        if self.api_key:
            return self.api_key.get_secret_value().strip()
        return os.environ.get("OPENAI_API_KEY", "").strip() if self._uses_environment() else ""
