"""What is wrong with the set-up, and the fix for it. Nothing here changes anything."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

from runbook.agents.codex import program
from runbook.errors import RunbookError
from runbook.kit import Kit
from runbook.llm import Endpoint, probe
from runbook.search.schema import INDEX_NAME
from runbook.settings import Settings
from runbook.store import audit
from runbook.store.database import version
from runbook.store.migrations import FORMAT_VERSION
from runbook.store.store import RECORD, RESTORE, folder_of, is_emptied
from runbook_sandbox import Check, SandboxError, available_backend, diagnose

Status = Literal["ok", "notice", "failed"]


class Finding(NamedTuple):
    name: str
    status: Status
    """A notice is about something that is not set up and not needed yet."""
    detail: str
    fix: str = ""


def examine(settings: Settings, *, store_must_exist: bool) -> Iterator[Finding]:
    yield _sqlite()
    yield from _store(folder_of(settings.store), store_must_exist)
    yield from _sandbox(settings)
    if settings.kit:
        yield _attempt("kit", lambda: f"{settings.kit}, hash {Kit.load(settings.kit).hash}")
    if settings.agent == "codex":
        yield _attempt("Codex", lambda: str(program.mount()[0]))
    if settings.model:
        yield _model("model", settings.endpoint)
    else:
        fix = "for quick and agent modes, name one with --model or RUNBOOK_MODEL"
        yield Finding("model", "notice", "none is named, so queries use fast mode", fix)
    if settings.reader_model or (settings.model and settings.reader_base_url):
        yield _model("reader", settings.reader_endpoint)


def _sqlite() -> Finding:
    name = f"version {sqlite3.sqlite_version}"
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute("CREATE VIRTUAL TABLE trial USING fts5(text)")
            connection.execute("SELECT * FROM json_each('[]')")
        except sqlite3.OperationalError:
            fix = "use a Python whose SQLite has them, such as python.org's or uv's"
            return Finding("SQLite", "failed", f"{name}, without FTS5 or JSON", fix)
    return Finding("SQLite", "ok", f"{name}, with FTS5 and JSON")


def _store(folder: Path, must_exist: bool) -> Iterator[Finding]:
    record = folder / RECORD
    nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))  # noqa: PTH110
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK) or not nearest.is_dir():
        fix = "make it a folder that you may write to, or name another with --store"
        yield Finding("store", "failed", f"cannot write in {nearest}", fix)
    elif not record.is_file():
        fix = "make one with `runbook ingest`, or name another with --store"
        status: Status = "failed" if must_exist else "notice"
        yield Finding("store", status, f"there is none at {folder}", fix)
    else:
        yield _record(record)
        yield _indexes(sorted(folder.glob(f"derived/*/*/{INDEX_NAME}")), record)


def _record(record: Path) -> Finding:
    if not os.access(record, os.R_OK | os.W_OK):
        return Finding("store", "failed", f"cannot write to {record}", "change its owner or mode")
    if damage := "it is empty" if is_emptied(record.parent) else _damage(record):
        return Finding("store", "failed", f"{record} is damaged ({damage})", RESTORE)
    with _open(record) as connection:
        found = version(connection)
    detail = f"{record.parent}, format {found}"
    if found > FORMAT_VERSION:
        detail += f", and this runbook reads up to {FORMAT_VERSION}"
        return Finding("store", "failed", detail, "upgrade runbook")
    if found < FORMAT_VERSION:
        return Finding("store", "notice", detail, "nothing: its next use upgrades it")
    try:
        with _open(record) as connection:
            faults = list(audit.faults(connection, record.parent))
    except sqlite3.DatabaseError as error:
        return Finding("store", "failed", f"{record} is damaged ({error})", RESTORE)
    if faults:
        named = "; ".join(faults[:10]) + f"; and {len(faults) - 10} more" * (len(faults) > 10)
        fix = "`runbook forget` these together, and ingest them again"
        return Finding("store", "failed", f"damaged: {named}", fix)
    return Finding("store", "ok", f"{detail}, intact and writable")


def _indexes(files: list[Path], record: Path) -> Finding:
    damaged = {file.parent.name: damage for file in files if (damage := _index_damage(file))}
    if not damaged:
        return Finding("indexes", "ok", f"{len(files)} checked")
    try:
        with _open(record) as connection:
            scopes = dict(connection.execute("SELECT folder, name FROM scopes"))
    except sqlite3.DatabaseError:
        scopes = {}
    named = [f"scope {scopes.get(key, key)!r} ({damage})" for key, damage in damaged.items()]
    fix = "run `runbook reindex --scope NAME` for each"
    return Finding("indexes", "failed", f"damaged: {', '.join(named)}", fix)


def _index_damage(file: Path) -> str:
    if damage := _damage(file):
        return damage
    try:
        with _open(file) as connection:
            rows = (
                connection.execute("SELECT steps, views FROM sheaves")
                if version(connection)
                else ()
            )
            is_whole = all(audit.is_whole(packed) for row in rows for packed in row)
    except sqlite3.DatabaseError as error:
        return str(error)
    return "" if is_whole else "a checksum is wrong"


def _damage(file: Path) -> str:
    try:
        with _open(file) as connection:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        return str(error)
    return "" if verdict == "ok" else " ".join(verdict.split())


def _open(file: Path) -> closing[sqlite3.Connection]:
    """Read-only, SQLite would leave a new log behind; otherwise it would empty an old one."""
    mode = "ro" if file.with_name(f"{file.name}-wal").exists() else "rw"
    return closing(sqlite3.connect(f"{file.as_uri()}?mode={mode}", uri=True))


def _sandbox(settings: Settings) -> Iterator[Finding]:
    trouble: Status = "failed" if settings.model or settings.sandbox else "notice"
    try:
        checks = diagnose(settings.sandbox or available_backend(), settings.base_image)
    except SandboxError as error:
        detail, _, fix = str(error).rstrip(".").partition("; ")
        checks = [Check("agent mode", False, detail, fix)]
    backend, *images = checks
    status: Status = trouble if not backend.ok else "notice" if backend.fix else "ok"
    yield Finding("sandbox", status, f"{backend.name}: {backend.detail}", backend.fix)
    for image in images:
        yield Finding("image", "ok" if image.ok else "notice", image.detail, image.fix)


def _model(name: str, endpoint: Callable[[], Endpoint]) -> Finding:
    return _attempt(name, lambda: probe(endpoint()))


def _attempt(name: str, describe: Callable[[], str]) -> Finding:
    """Our errors say what is wrong, and then the fix after a semicolon or a colon."""
    try:
        return Finding(name, "ok", describe())
    except RunbookError as error:
        said = str(error).rstrip(".")
        detail, _, fix = said.rpartition("; " if "; " in said else ": ")
        return Finding(name, "failed", detail or fix, fix if detail else "")
