"""Judges a patch by the task's tests, in a sandbox that the solver never touched."""

from pathlib import Path

from msgspec import Struct

from runbook.bench.cambench import suites
from runbook.bench.cambench.testbed import Testbed


class Verdict(Struct):
    fault: str = ""
    """Why the tests have no say."""
    unfixed: list[str] = []
    """Of FAIL_TO_PASS."""
    broken: list[str] = []
    """Of PASS_TO_PASS."""

    @property
    def is_resolved(self) -> bool:
        return not (self.fault or self.unfixed or self.broken)


class Check(Struct):
    """Whether the task's tests can tell a fix from none, in this environment."""

    unsound: str = ""
    excused: list[str] = []
    """Of PASS_TO_PASS, those that fail even with the gold patch, such as for want of a network."""


def verify(testbed: Testbed, patch: bytes, log: Path) -> Verdict:
    task = testbed.task
    script = suites.spec_of(task).eval_script
    with testbed.open() as shell:
        if patch and not shell.apply(patch):
            return Verdict("the patch does not apply")
        shell.run(f"cat >{suites.TEST_PATCH}", stdin=_whole(task.test_patch))
        shell.run("cat >/tmp/.eval.sh", stdin=script.encode())
        result = shell.run("bash /tmp/.eval.sh")
    unfixed, broken = suites.failing(task, result.output, log)
    if result.stopped:
        return Verdict(f"the tests ran past the {result.stopped} limit")
    return Verdict("", unfixed, broken)


def check(testbed: Testbed, logs: Path) -> Check:
    """Runs the tests with the gold patch, if the task has one, and with no patch."""
    gold = Verdict()
    if testbed.task.patch.strip():
        gold = verify(testbed, _whole(testbed.task.patch), logs / "gold.log")
    if gold.fault or gold.unfixed:
        return Check(f"with the gold patch, {gold.fault or f'{gold.unfixed[0]} does not pass'}")
    unpatched = verify(testbed, b"", logs / "unpatched.log")
    if not (unpatched.fault or unpatched.unfixed):
        return Check("FAIL_TO_PASS passes with no patch")
    return Check(excused=gold.broken)


def _whole(patch: str) -> bytes:
    """Git refuses a patch that has lost its last line break."""
    return (patch if patch.endswith("\n") else f"{patch}\n").encode()
