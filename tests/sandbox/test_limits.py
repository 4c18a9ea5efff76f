import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from runbook_sandbox import Limits, SandboxError

HOLD = "python3 -IS -c 'import time; data = b\"x\" * ({} << 20); time.sleep({})'"
ESCAPE = "(setsid sleep 771 >/dev/null 2>&1 &); nohup sleep 771 >/dev/null 2>&1 & "


def sleepers_end(sandbox):
    look = "grep -qsa '^sleep.77[1]' /proc/[0-9]*/cmdline"
    return sandbox.run(f"while {look}; do sleep .02; done", seconds=5).stopped is None


def test_an_endless_command_is_stopped_with_its_whole_tree(sandbox):
    result = sandbox.run(f"echo begun; trap '' TERM; {ESCAPE} while :; do :; done", seconds=2)
    assert (result.output, result.stopped, result.exit_code) == ("begun\n", "time", 137)
    assert sleepers_end(sandbox)


def test_a_finished_command_takes_its_own_background_work_with_it_and_no_one_elses(sandbox):
    waiter = "(until [ -e /tmp/go ]; do sleep .02; done; touch /tmp/survived) &"
    with ThreadPoolExecutor() as pool:
        other = pool.submit(
            sandbox.run,
            f"({waiter}); touch /tmp/set; until [ -e /tmp/survived ]; do sleep .02; done",
        )
        result = sandbox.run(f"until [ -e /tmp/set ]; do sleep .02; done; {ESCAPE} sleep .1")
        assert result.stopped is None
        assert sleepers_end(sandbox)
        sandbox.run("touch /tmp/go")
    assert (other.result().exit_code, other.result().stopped) == (0, None)


def test_a_flood_is_stopped_and_its_head_kept(sandbox):
    result = sandbox.run("echo first; yes", max_output=10)
    assert (result.output, result.stopped) == ("first\ny\ny\n", "output")
    assert len(sandbox.run("yes").output) == sandbox.spec.limits.output


def test_output_is_marked_only_when_some_was_cut(sandbox):
    assert sandbox.run("printf 12345", max_output=5).stopped is None
    assert sandbox.run("printf 123456", max_output=5).stopped == "output"


def test_a_memory_hungry_command_is_stopped(sandbox):
    assert sandbox.run(HOLD.format(900, 15)).stopped == "memory"
    assert sandbox.run(HOLD.format(100, 0.1)).exit_code == 0


def test_the_memory_limit_holds_for_processes_together(sandbox):
    result = sandbox.run(
        f"for n in 1 2 3 4 5 6; do (setsid {HOLD.format(60, 15)} &); done; sleep 15"
    )
    assert result.stopped == "memory"


def test_only_the_hungriest_command_is_stopped(sandbox):
    with ThreadPoolExecutor() as pool:
        modest = pool.submit(sandbox.run, "until [ -e /tmp/fed ]; do sleep .02; done")
        time.sleep(0.05)
        assert sandbox.run(HOLD.format(400, 15)).stopped == "memory"
        sandbox.run("touch /tmp/fed")
    assert modest.result().exit_code == 0


def test_too_many_processes_are_refused_and_cleared_away(sandbox):
    spawn = "for _ in range(200): os.posix_spawnp('sleep', ['sleep', '771'], {}); print('started')"
    result = sandbox.run(f'python3 -IS -c "import os\n{spawn}"')
    assert "Resource temporarily unavailable" in result.output
    assert 0 < result.output.count("started") < sandbox.spec.limits.processes
    assert sleepers_end(sandbox)


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm"])
def test_scratch_space_runs_out(sandbox, folder):
    result = sandbox.run(f"head -c 20M /dev/zero > {folder}/big; rm {folder}/big")
    assert "No space left" in result.output


def test_a_limit_of_zero_is_refused():
    with pytest.raises(SandboxError, match="scratch limit must be above zero"):
        Limits(scratch=0)
