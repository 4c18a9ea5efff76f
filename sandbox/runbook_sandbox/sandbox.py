"""The sandbox, as its callers see it."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self, get_args

from .answers import Answer, HttpHandler, RequestHandler, answer_helper, answer_http
from .folder import Folder
from .guest.protocol import MAX_BODY, Header
from .session import LAUNCHERS, Session
from .spec import HttpRequest, Result, SandboxError, SandboxFileError, Spec, Stop, printable

READ_FILE = '[ -f "$FILE" ] && exec /usr/bin/env -i head -c "$LIMIT" <"$FILE"'


def unknown_backend(name: object) -> SandboxError:
    return SandboxError(f"There is no sandbox named {name!r}; choose {' or '.join(LAUNCHERS)}.")


class Sandbox:
    """Starts in the background. `workspace` can be filled at once; `run` waits for the start."""

    def __init__(self, spec: Spec) -> None:
        if spec.backend not in LAUNCHERS:
            raise unknown_backend(spec.backend)
        try:
            folder = Folder(spec.root)
        except OSError as error:
            raise SandboxError(
                f"Cannot make the sandbox's folder in {spec.root} ({error.strerror})."
            ) from error
        self.spec = spec
        self.workspace: Path = folder.workspace
        self.on_request: RequestHandler | None = None
        self.on_http: HttpHandler | None = None
        self._session = Session(spec, folder, self._answer)

    @property
    def alive(self) -> bool:
        """Whether it is starting or running."""
        return self._session.failure is None

    def wait_until_ready(self) -> None:
        self._session.wait_until_ready()

    def run(
        self,
        command: str,
        *,
        seconds: float | None = None,
        max_output: int | None = None,
        env: Mapping[str, str] | None = None,
        stdin: str | bytes | None = None,
    ) -> Result:
        """Run a command under bash. Whatever it starts ends with it."""
        if isinstance(stdin, str):
            stdin = stdin.encode(errors="replace")
        self.wait_until_ready()
        start = time.perf_counter()
        output, exit_code, stopped = self._execute(command, seconds, max_output, env, stdin)
        seconds = time.perf_counter() - start
        return Result(output.decode(errors="replace"), exit_code, stopped, seconds)

    def read(self, path: str | os.PathLike[str], limit: int) -> bytes:
        """The first `limit` bytes of a regular file, with links followed inside the sandbox."""
        env = {"FILE": os.fspath(path), "LIMIT": str(limit)}
        data, exit_code, stopped = self._execute(READ_FILE, None, limit, env, None)
        if exit_code or stopped:
            reason = (
                "is too large" if stopped and len(data) == MAX_BODY else "is not a readable file"
            )
            raise SandboxFileError(f"{printable(env['FILE'])} {reason} in the sandbox.")
        return data

    def close(self, *, wait: bool = False) -> None:
        """End the sandbox. It is removed in the background, and before the process exits."""
        self._session.close()
        if wait:
            self._session.wait_until_gone()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _execute(
        self,
        command: str,
        seconds: float | None,
        max_output: int | None,
        env: Mapping[str, str] | None,
        stdin: bytes | None,
    ) -> tuple[bytes, int, Stop | None]:
        limits = self.spec.limits
        seconds = max(0, limits.seconds if seconds is None else seconds)
        max_output = max(0, min(limits.output if max_output is None else max_output, MAX_BODY))
        request = {
            "kind": "run",
            "command": command,
            "env": dict(env or {}),
            "seconds": seconds,
            "max_output": max_output,
            "stdin": stdin is not None,
        }
        header, output = self._session.call(request, stdin or b"", seconds)
        exit_code, stopped = header.get("exit_code"), header.get("stopped")
        if not isinstance(exit_code, int) or stopped not in (None, *get_args(Stop)):
            raise self._session.fail("The sandbox sent a malformed result; try again.")
        return output[:max_output], exit_code, stopped

    def _answer(self, header: Header, body: bytes) -> Answer:
        if header["kind"] == "request":
            return answer_helper(self.on_request, body)
        request = HttpRequest(str(header["method"]), str(header["path"]), body)
        return answer_http(self.on_http, request)
