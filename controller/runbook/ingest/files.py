"""Reads files, archives and standard input into a scope, and accounts for each."""

import sys
import tarfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO

from runbook.formats import detection
from runbook.formats.log import Log, Problem
from runbook.formats.records import START, Broken, Record, records, records_in, skip
from runbook.formats.streams import READ_ERRORS, blocks_of, is_archive, unpacked
from runbook.ingest.reading import Reading, cause_of, has_json_name, may_be_json
from runbook.ingest.report import LeftOut, Report
from runbook.ingest.seen import Seen, recall, remember, settings_of, version_of
from runbook.ingest.walk import STDIN, Input, Paths, check_paths, inputs
from runbook.masking import mask
from runbook.store import Scope
from runbook.trajectory import well_formed

_IMAGES = (".png", ".jpg", ".jpeg", ".webp", ".gif")


def ingest(
    scope: Scope, paths: Paths, *, progress: Callable[[Report], None] | None = None
) -> Report:
    """Store every trajectory under `paths`. Bad input is reported, and costs only itself."""
    found = inputs(check_paths(list(paths)), scope.store.folder)
    report = Report(bytes_total=sum(each.size for each in found))
    files = _Files(scope, report, progress or (lambda _: None))
    database = scope.store.database
    was_durable, database.durable = database.durable, False
    try:
        for each in found:
            files.take(each)
    finally:
        database.durable = was_durable
    if report.added or report.replaced:
        database.checkpoint()
    return report


class _Files:
    def __init__(self, scope: Scope, report: Report, progress: Callable[[Report], None]) -> None:
        self._scope = scope
        self._report = report
        self._progress = progress

    def take(self, each: Input) -> None:
        done = self._report.bytes_done + each.size
        try:
            seen = self._outcome(each)
        except READ_ERRORS as error:
            seen = _failure(cause_of(error))
        for name, member in seen.members:
            self._count(f"{_name(each)}/{name}", member)
        if not seen.members:
            self._count(_name(each), seen, named=each.named, files=len(each.parts) or 1)
        self._report.bytes_done = done
        self._progress(self._report)

    def _outcome(self, each: Input) -> Seen:
        if each.error:
            return _failure(each.error)
        if each.path.suffix.lower() in _IMAGES:
            return Seen("not_a_trajectory", "an image")
        if not each.is_file:
            if not each.named:
                return Seen("not_a_trajectory", "not a regular file")
            return self._read(each, None)
        version, settings = version_of(each.parts or [each.path]), settings_of(self._scope)
        earlier = recall(self._scope, each.path)
        # Being named changes the verdict on a file of no known format.
        if earlier and (earlier.format or earlier.members or not each.named):
            if earlier.settings != settings or earlier.watched_version != version_of(
                earlier.watched
            ):
                earlier.checkpoint = None
            elif earlier.version == version and not earlier.interrupted:
                return self._unchanged(earlier)
        seen = self._read(each, earlier)
        seen.version, seen.settings = version, settings
        seen.watched_version = version_of(seen.watched)
        if seen.format or seen.members or not each.named:
            remember(self._scope, each.path, seen)
        return seen

    def _unchanged(self, earlier: Seen) -> Seen:
        self._report.unchanged += len(earlier.ids)
        for seen in [earlier, *(member for _, member in earlier.members)]:
            if seen.status == "stored":
                seen.status = "unchanged"
        return earlier

    def _read(self, each: Input, earlier: Seen | None) -> Seen:
        path = each.path.absolute() if each.is_file else None
        if each.parts:
            log = Log(_events(each.parts), path)
            return Reading(self._scope, self._report, log, True, earlier).run()
        with nullcontext(sys.stdin.buffer) if each.path == STDIN else each.path.open("rb") as file:
            head, stream = unpacked(self._counted(file))
            if is_archive(head):
                return self._read_archive(stream)
            log = Log(iter(()), path)
            if earlier and _has_only_grown(each.path, earlier):
                self._resume(log, earlier)
            is_json = each.named or has_json_name(each.path.name)
            return self._read_stream(head, stream, log, is_json, earlier)

    def _read_stream(
        self, head: bytes, stream: IO[bytes], log: Log, is_json: bool, earlier: Seen | None = None
    ) -> Seen:
        if not head:
            return Seen("empty", "it holds no bytes")
        if not may_be_json(head, is_json):
            return Seen("not_a_trajectory", "not JSON")
        log.records = records(head, stream, log.checkpoint.position if log.checkpoint else START)
        return Reading(self._scope, self._report, log, is_json, earlier).run()

    def _resume(self, log: Log, earlier: Seen) -> None:
        assert earlier.checkpoint
        if id := earlier.checkpoint.id:
            entry = self._scope.find(id)
            if not entry or entry.states < earlier.checkpoint.states:
                return
            log.head = entry.trajectory
        log.format = detection.named(earlier.format)
        log.checkpoint, log.read_to = earlier.checkpoint, earlier.read_to

    def _read_archive(self, stream: IO[bytes]) -> Seen:
        whole = Seen("empty", "it holds no file")
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                try:
                    head, content = unpacked(blocks_of(archive.extractfile(member)))
                    log = Log(iter(()), None)
                    seen = self._read_stream(head, content, log, has_json_name(member.name))
                except READ_ERRORS as error:
                    seen = _failure(cause_of(error))
                whole.members.append((well_formed(mask(member.name)), seen))
                whole.ids += seen.ids
                whole.watched += seen.watched
        return whole

    def _counted(self, file: IO[bytes]) -> Iterator[bytes]:
        for block in blocks_of(file):
            yield block
            self._report.bytes_done += len(block)
            self._progress(self._report)

    def _count(self, name: str, seen: Seen, *, named: bool = False, files: int = 1) -> None:
        report = self._report
        report.files[seen.status] += files
        report.skipped += seen.own_runs
        report.missing_images += seen.missing_images
        if seen.reason:
            report.left_out.append(LeftOut(name, seen.status, seen.reason))
        for line, cause in seen.problems:
            report.problems.append(f"{name}:{line}: {cause}" if line else f"{name}: {cause}")
        if named and seen.status == "not_a_trajectory":
            report.problems.append(f"{name}: not a trajectory ({seen.reason})")


def _name(each: Input) -> str:
    return "<stdin>" if each.path == STDIN else str(each.path)


def _failure(cause: str) -> Seen:
    return Seen("failed", cause, problems=[Problem(0, cause)])


def _has_only_grown(path: Path, earlier: Seen) -> bool:
    """Checks all that was read before, which is far quicker than parsing it."""
    if not (earlier.checkpoint and earlier.read_to):
        return False
    with path.open("rb") as file:
        _, stream = unpacked(blocks_of(file))
        return skip(stream, earlier.read_to.offset) == earlier.read_to.checksum


def _events(parts: tuple[Path, ...]) -> Iterator[Record | Broken]:
    for number, part in enumerate(parts):
        for record in records_in(part):
            if isinstance(record, Record):
                yield Record(0, record.value, None, number if record.document else 0)
            else:
                cut = record.cut if part == parts[-1] else ""
                yield Broken(0, f"{part.name}:{record.line}: {record.cause}", cut)
