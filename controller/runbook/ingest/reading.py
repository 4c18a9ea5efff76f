"""Stores the runs of one log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from runbook.errors import UsageError
from runbook.formats import detection
from runbook.formats.log import IncompleteError, Log, OwnRunError, Problem, Run
from runbook.formats.records import Broken, Record
from runbook.formats.streams import READ_ERRORS, LimitError
from runbook.ingest.naming import settle_id
from runbook.ingest.report import Report
from runbook.ingest.seen import Seen
from runbook.masking import mask
from runbook.store import Scope, Written
from runbook.trajectory import Trajectory, well_formed

MAX_PROBLEMS = 10_000
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson|traj)(\.(gz|xz|bz2|zst))?$", re.IGNORECASE)


def has_json_name(name: str) -> bool:
    return bool(_JSON_NAME.search(name))


def may_be_json(head: bytes, expected: bool) -> bool:
    """Where JSON is `expected`, a broken first line is no reason to give up."""
    return head.lstrip()[:1] in b"{[" or (expected and (b"\n{" in head or b'"' in head[:200]))


class _OutdatedError(Exception):
    """Undoes a write: an old backup of a log must not cut short what the log itself gave."""


def _ends_sooner(run: Trajectory, stored: Trajectory) -> bool:
    return bool(
        run.started == stored.started and run.ended and stored.ended and run.ended < stored.ended
    )


@dataclass
class Reading:
    scope: Scope
    report: Report
    log: Log
    must_be_json: bool
    earlier: Seen | None = None
    """What the last reading of this file gave."""
    interrupted: bool = False

    def run(self) -> Seen:
        log = self.log
        log.records = self._until_unreadable(log.records)
        kept = self.earlier if log.checkpoint else None
        if kept and log.checkpoint:
            lines = log.checkpoint.position.lines
            log.problems = [problem for problem in kept.problems if problem.line <= lines]
            log.looked_for, log.own_runs = list(kept.watched), kept.own_runs
        elif unrecognised := self._detect():
            return unrecognised
        assert log.format
        seen = Seen("unchanged", format=log.format.name)
        self._store(log.format.read(log), seen, kept)
        self.report.unknown_records.update(
            {f"{log.format.name}/{mask(name)[:80]}": count for name, count in log.unknown.items()}
        )
        seen.problems = [Problem(line, well_formed(mask(cause))) for line, cause in log.problems]
        seen.watched = [well_formed(mask(path)) for path in dict.fromkeys(log.looked_for)]
        seen.own_runs, seen.read_to, seen.checkpoint = log.own_runs, log.read_to, log.checkpoint
        seen.interrupted = self.interrupted
        if seen.problems:
            rest = "the rest is stored" if seen.ids else "nothing is stored"
            seen.status, seen.reason = "failed", f"{seen.problems[0].cause.rstrip('.')}; {rest}"
        elif not seen.ids and log.own_runs:
            seen.status, seen.reason = "skipped", "a run of runbook's own agent"
        elif not seen.ids and log.passed_over:
            seen.status, seen.reason = "skipped", log.passed_over
        elif not seen.ids:
            seen.status, seen.reason = "empty", "it holds no message or step"
        return seen

    def _detect(self) -> Seen | None:
        opening = detection.detect(self.log)
        if self.log.format:
            return None
        if (self.must_be_json or self.interrupted) and (problem := detection.damage(opening)):
            return Seen("failed", problem.cause, problems=[problem], interrupted=self.interrupted)
        if any(isinstance(record, Record) for record in opening):
            return Seen("not_a_trajectory", "JSON of no known format")
        if detection.damage(opening):
            return Seen("not_a_trajectory", "not JSON")
        return Seen("empty", "it holds no whole record")

    def _store(self, runs: Iterator[Run], seen: Seen, kept: Seen | None) -> None:
        ids = dict.fromkeys(kept.ids if kept else ())
        untouched = set(ids)
        replaceable = set(self.earlier.ids if self.earlier else ()) - untouched
        seen.missing_images = kept.missing_images if kept else 0
        try:
            for run in runs:
                if not (written := self._put(run, replaceable)):
                    continue
                ids[run.head.id] = None
                untouched.discard(run.head.id)
                replaceable.discard(run.head.id)
                setattr(self.report, written.change, getattr(self.report, written.change) + 1)
                if written.change != "unchanged":
                    seen.status = "stored"
                seen.missing_images += len(written.missing_images)
                self.log.looked_for += written.missing_images
        except OwnRunError:
            self.log.own_runs += 1
            self.log.checkpoint = None
        except UsageError as error:
            self.log.problems.append(Problem(0, str(error)))
            self.log.checkpoint = None
        self.report.unchanged += len(untouched)
        seen.ids = list(ids)

    def _put(self, run: Run, replaceable: set[str]) -> Written | None:
        if run.parent:
            run.head.parent = run.parent.head.id
        try:
            with self.scope.transaction():
                if run.identity != "unique":
                    settle_id(run, self.scope, replaceable)
                may_be_copy = self.log.live and not run.start and run.head.id not in replaceable
                stored = self.scope.find(run.head.id) if may_be_copy else None
                written = self.scope.put(run.head, run.states, run.start)
                if stored and _ends_sooner(run.head, stored.trajectory):
                    raise _OutdatedError
                return written
        except _OutdatedError:
            self.log.passed_over, self.log.checkpoint = "an older copy of a stored run", None
            return None
        except IncompleteError as error:
            self.log.problems.append(Problem(*error.args))
            return None

    def _until_unreadable(self, records: Iterator[Record | Broken]) -> Iterator[Record | Broken]:
        line = 0
        try:
            for record in records:
                if len(self.log.problems) >= MAX_PROBLEMS:
                    raise LimitError(f"{MAX_PROBLEMS:,} of its records are broken")
                line = record.line
                yield record
        except READ_ERRORS as error:
            self.interrupted = True
            yield Broken(line + 1, f"{cause_of(error)}, so the rest is not read")


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, LimitError):
        return str(error)
    return f"the packed data is damaged ({error})"
