"""Tasks in SWE-bench's schema, and the labels that link each to earlier work."""

import ast
import re
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from runbook.bench.datafile import as_row, read_rows
from runbook.bench.records import Json
from runbook.errors import RunbookError

Row = TypeVar("Row", "Task", "Label")

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


class Task(Struct):
    instance_id: str
    repo: str
    base_commit: str
    problem_statement: str
    patch: str = ""
    test_patch: str = ""
    FAIL_TO_PASS: list[str] | str = []
    PASS_TO_PASS: list[str] | str = []
    version: str | float = ""
    image: str = ""
    workdir: str = "/testbed"
    clone_url: str = ""
    test_command: str = ""
    eval_script: str = ""
    log_parser: str = ""
    eval_type: str = "pass_and_fail"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[0-9a-f]{40}", self.base_commit):
            raise ValueError("base_commit must be a commit's full id")
        if not re.fullmatch(r"(/[\w-][\w.-]*)+", self.workdir):
            raise ValueError("workdir must be an absolute path, such as /testbed")
        _ = self.must_pass, self.must_keep

    @property
    def must_pass(self) -> list[str]:
        return _tests(self.FAIL_TO_PASS)

    @property
    def must_keep(self) -> list[str]:
        return _tests(self.PASS_TO_PASS)

    @property
    def folder(self) -> str:
        """Of its repository's logs."""
        return self.repo.replace("/", "__").lower()


class Label(Struct):
    instance_id: str
    related: list[str]
    same_pull_request: bool = False


def _tests(listed: list[str] | str) -> list[str]:
    """Data sets hold a list as JSON, or as Python or numpy prints it, which is with no commas."""
    if isinstance(listed, list):
        return listed
    try:
        return msgspec.json.decode(listed, type=list[str])
    except msgspec.DecodeError:
        if not re.fullmatch(r"\s*\[[\s,]*\]\s*", _QUOTED.sub("", listed or "[]")):
            raise ValueError("FAIL_TO_PASS and PASS_TO_PASS must be lists of tests") from None
        return [ast.literal_eval(quoted) for quoted in _QUOTED.findall(listed)]


def by_id(path: Path, kind: type[Row]) -> dict[str, Row]:
    what = f"a {kind.__name__.lower()}"
    rows: dict[str, Row] = {}
    for number, fields in enumerate(read_rows(path, Json, what), 1):
        given = {name: value for name, value in fields.items() if value is not None}
        row = as_row(given, kind, f"Row {number} of {path}", what)
        if rows.setdefault(row.instance_id, row) != row:
            raise RunbookError(f"{path} has two different rows for {row.instance_id}.")
    return rows
