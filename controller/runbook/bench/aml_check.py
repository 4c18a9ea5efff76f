"""Tries a service against the Agent Memory Leaderboard's contract, as users of its own making."""

import base64
import io
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from runbook.bench.aml_client import AmlClient, Content, Message, Result, ServiceError
from runbook.bench.threads import in_threads

Verdict = Literal["pass", "FAIL", "warn", "skip"]

FACT = "The greenhouse key hangs behind the walnut clock."
QUESTION = "Where does the greenhouse key hang?"
CLUE = "walnut clock"
AT_ONCE = 16


class Outcome(NamedTuple):
    verdict: Verdict
    check: str
    cause: str = ""


class _SkippedError(Exception):
    pass


class Checker:
    """A check's docstring is its name in the report."""

    def __init__(self, client: AmlClient) -> None:
        self.client = client
        self.prefix = f"aml-check-{secrets.token_hex(6)}"
        self.users: list[str] = []

    def run(self, *, multimodal: bool = False) -> Iterator[Outcome]:
        """What the contract demands can fail. What only makes a run safer gives a warning."""
        yield self._try(self.health, "FAIL")
        demanded = [self.searchable, self.echo, self.retry, self.chunks, self.isolation, self.top_k]
        demanded += [self.options, self.coding, self.parallel, self.wrong_key, self.bad_request]
        yield from (self._try(check, "FAIL") for check in demanded)
        yield self._try(self.images, "FAIL" if multimodal else "warn")
        yield self._try(self.odd_input, "warn")

    def tidy(self) -> bool:
        """The contract cannot delete, so this is asked only of runbook's own service."""
        with suppress(ServiceError, ValueError, LookupError, TypeError):
            if self.client.send("/openapi.json").json()["info"]["title"] == "runbook":
                replies = [self.client.send("/delete", {"user_id": user}) for user in self.users]
                return all(reply.is_success for reply in replies)
        return False

    def health(self) -> None:
        """Health answers without a key"""
        status = self.client.send("/health", headers={}).status_code
        _expect(200 <= status < 300, f"It answered with status {status}.")

    def searchable(self) -> None:
        """An Add can be searched as soon as it returns, under stable ids"""
        user = self._user_with_fact()
        first, again = ([result.id for result in self._found(user)] for _ in range(2))
        _expect(set(first) == set(again), "The same Search gave other ids the second time.")

    def echo(self) -> None:
        """Ids come back byte for byte"""
        odd = ' É e\u0301 会话 "/\\%20 '
        self.client.add(f"{self.prefix}{odd}", self._user(odd), odd, [_said(FACT)])

    def retry(self) -> None:
        """A repeated Add is stored once"""
        user = self._user_with_fact()
        before = _count(self._found(user))
        self.client.add(f"{user}-0", user, "session", [_said(FACT)])
        _expect(_count(self._found(user)) == before, "The retry's message is there twice.")

    def chunks(self) -> None:
        """A session's chunks are all kept, in whatever order they come"""
        user = self._user()
        self.client.add(f"{user}-1", user, "session", [_said(FACT, minute=1)])
        self.client.add(f"{user}-0", user, "session", [_said("My bicycle is turquoise.")])
        self._found(user)
        self._found(user, "What colour is my bicycle?", "turquoise")

    def isolation(self) -> None:
        """Another user finds nothing, and can use the same request id"""
        owner, other = self._user_with_fact(), self._user()
        _expect(not self.client.search(other, QUESTION), "A user with no memories got results.")
        self.client.add(f"{owner}-0", other, "session", [_said("Our greenhouse key is in a boot.")])
        found = self._found(other, clue="boot")
        _expect(not _count(found), "One user's Search gave another's memory.")

    def top_k(self) -> None:
        """Results keep to top_k, from 1 to 1,000"""
        user = self._user()
        for number in range(5):
            self.client.add(f"{user}-{number}", user, f"s{number}", [_said(f"{FACT} ({number})")])
        for top_k in (1, 3, 1000):
            self._found(user, top_k=top_k)

    def options(self) -> None:
        """A question can have options"""
        self._found(self._user_with_fact(), options=["A. By a clock", "B. Under a mat"])

    def coding(self) -> None:
        """A long coding log goes in as one Add"""
        user, messages = self._user(), [_said("The nightly build fails.")]
        for number in range(30):
            output = "KeyError: 'fiscal_quarter'" if number == 29 else f"{number} passed " * 40
            messages += [
                _said(f"[thinking] Next is module {number}.", "assistant"),
                _said(f'[tool_use Bash] {{"command": "pytest test_{number}.py"}}', "assistant"),
                _said(f"[tool_result] {output}"),
            ]
        self.client.add(f"{user}-0", user, "session", messages)
        self._found(user, "KeyError fiscal_quarter", "fiscal_quarter")

    def parallel(self) -> None:
        """Sixteen users can add and search at once"""

        def visit(user: str) -> None:
            self.client.add(f"{user}-0", user, "session", [_said(f"{FACT} Ask {user}.")])
            text = " ".join(result.text for result in self._found(user))
            others = (other for other in users if other != user)
            _expect(not any(other in text for other in others), "A user got another's memory.")

        users = [self._user() for _ in range(AT_ONCE)]
        in_threads(users, visit, AT_ONCE)

    def wrong_key(self) -> None:
        """A wrong or missing key gets 401"""
        if not self.client.headers:
            raise _SkippedError("No key was given. The platform allows that only in smoke runs.")
        wrong = {name: f"{value}x" for name, value in self.client.headers.items()}
        body = {"request_id": "0", "user_id": self._user(), "session_id": "0", "top_k": 1}
        body |= {"messages": [_said(FACT)], "query": QUESTION}
        for path in ("/add", "/search"):
            self._refused(path, body, (401,), headers=wrong)
            self._refused(path, body, (401,), headers={})

    def bad_request(self) -> None:
        """A body that is no JSON, or names no user, gets 400 or 422"""
        for path in ("/add", "/search"):
            self._refused(path, b"{", (400, 422))
            self._refused(path, {"query": QUESTION, "messages": [_said(FACT)]}, (400, 422))

    def images(self) -> None:
        """Messages and queries can hold images (the multimodal track)"""
        user = self._user()
        image = {"type": "image_url", "image_url": {"url": _picture()}}
        self.client.add(f"{user}-0", user, "0", [_said([{"type": "text", "text": FACT}, image])])
        for result in self._found(user, [{"type": "text", "text": QUESTION}, image]):
            for part in result.content if isinstance(result.content, list) else []:
                _expect(_is_part(part), "A result has a part that is neither text nor a data URI.")

    def odd_input(self) -> None:
        """Blank content, strange timestamps and an empty list are accepted"""
        user = self._user()
        times = [_said(FACT) | {"timestamp": time} for time in (0, -1, 1.5, 10**18)]
        odd: list[Any] = [[_said(""), _said(" ")], times, []]
        for number, messages in enumerate(odd):
            self.client.add(f"{user}-{number}", user, "", messages)

    def _try(self, check: Callable[[], None], failure: Verdict) -> Outcome:
        name = check.__doc__ or check.__name__
        try:
            check()
        except _SkippedError as error:
            return Outcome("skip", name, str(error))
        except ServiceError as error:
            return Outcome(failure, name, str(error))
        return Outcome("pass", name)

    def _user(self, ending: str = "") -> str:
        self.users.append(f"{self.prefix}-{len(self.users):03}{ending}")
        return self.users[-1]

    def _user_with_fact(self) -> str:
        user = self._user()
        self.client.add(f"{user}-0", user, "session", [_said(FACT)])
        return user

    def _found(
        self, user: str, query: Content = QUESTION, clue: str = CLUE, **more: Any
    ) -> list[Result]:
        results = self.client.search(user, query, **more)
        _expect(bool(_count(results, clue)), "Search did not give what had just been added.")
        return results

    def _refused(self, path: str, body: Any, statuses: tuple[int, ...], **more: Any) -> None:
        status = self.client.send(path, body, **more).status_code
        _expect(status in statuses, f"{path} answered with status {status}.")


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ServiceError(otherwise)


def _said(content: Content, role: str = "user", minute: int = 0) -> Message:
    return {"role": role, "content": content, "timestamp": 1_700_000_000_000 + 60_000 * minute}


def _count(results: list[Result], clue: str = CLUE) -> int:
    return sum(result.text.lower().count(clue) for result in results)


def _is_part(part: dict[str, Any]) -> bool:
    match part:
        case {"type": "text", "text": str(text)}:
            return bool(text)
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            return url.startswith("data:image/")
    return False


def _picture() -> str:
    from PIL import Image

    file = io.BytesIO()
    Image.radial_gradient("L").save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
