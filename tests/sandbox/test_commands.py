import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from runbook_sandbox import SandboxError, SandboxFileError


def test_output_and_errors_arrive_together_with_the_exit_code(sandbox):
    result = sandbox.run("echo one; echo 二 >&2; printf '\\xff'; exit 3")
    assert (result.output, result.exit_code, result.stopped) == ("one\n二\n\ufffd", 3, None)


def test_a_command_killed_by_a_signal_has_the_shells_exit_code(sandbox):
    result = sandbox.run("kill -KILL $$")
    assert (result.exit_code, result.stopped) == (137, None)


def test_commands_start_in_the_workspace_with_helpers_first_on_the_path(sandbox):
    (sandbox.workspace / "helpers").mkdir()
    (sandbox.workspace / "helpers/tac").write_text('#!/bin/sh\necho "$PWD $HOME"\n')
    (sandbox.workspace / "helpers/tac").chmod(0o755)
    assert sandbox.run("tac").output == "/workspace /tmp\n"
    assert sandbox.run("bash -lc tac").output == "/workspace /tmp\n"


def test_scratch_lasts_between_commands_but_variables_do_not(sandbox):
    sandbox.run('echo "$WORD" > ~/word', env={"WORD": "it's $(here)"})
    assert sandbox.run('cat /tmp/word; echo "[$WORD]"').output == "it's $(here)\n[]\n"


def test_large_input_arrives_whole_or_may_be_ignored(sandbox):
    data = bytes(range(256)) * 12_000
    assert sandbox.run("cat > /tmp/input", stdin=data).exit_code == 0
    assert sandbox.read("/tmp/input", len(data) + 1) == data
    assert sandbox.run("rm /tmp/input", stdin=data).exit_code == 0
    assert sandbox.run("cat", stdin="é").output == "é"


def test_the_usual_tools_work_and_ripgrep_searches_the_folder(sandbox):
    (sandbox.workspace / "page.txt").write_text("a needle\n")
    assert sandbox.run("rg needle").output == "page.txt:a needle\n"
    assert sandbox.run("echo '{\"a\": 2}' | jq .a | awk '{print $1 + 1}'").output == "3\n"
    assert sandbox.run("yes | head -1").output == "y\n"


def test_python_finds_its_standard_library_compiled(sandbox):
    trace = sandbox.run("python3 -IS -v -c 'import json, socket, argparse' 2>&1 | grep 'code obj'")
    assert trace.output
    assert all(line.endswith(".pyc'") for line in trace.output.splitlines())


@pytest.mark.parametrize("command", ["a\0b", "\ud800", "#" * 200_000], ids=["nul", "half", "long"])
def test_a_command_that_no_shell_could_take_fails_alone(sandbox, command):
    result = sandbox.run(command)
    assert result.exit_code == 126
    assert "cannot run the command" in result.output


def test_oversized_input_is_refused(sandbox):
    with pytest.raises(SandboxError, match="too large"):
        sandbox.run("cat", stdin=bytes(33 << 20))


def test_parallel_commands_run_at_once(sandbox):
    """Each waits for all the others, so they can only finish together."""
    meet = (
        "mkdir -p /tmp/m; touch /tmp/m/{0}; until [ $(ls /tmp/m | wc -l) = 6 ]; do sleep .02; done"
    )
    with ThreadPoolExecutor(6) as pool:
        results = pool.map(lambda n: sandbox.run(f"{meet.format(n)}; echo {n}"), range(6))
    assert [result.output for result in results] == [f"{n}\n" for n in range(6)]


def test_read_gives_the_head_of_a_file(sandbox):
    (sandbox.workspace / "-it's a file").write_bytes(b"\x00\xff123")
    assert sandbox.read("-it's a file", 3) == b"\x00\xff1"


@pytest.mark.parametrize("path", ["/tmp/absent", "/tmp", "/dev/zero", "/tmp/fifo", "a\0b"])
def test_read_refuses_what_is_not_a_file(sandbox, path):
    sandbox.run("mkfifo /tmp/fifo")
    with pytest.raises(SandboxFileError, match="not a readable file"):
        sandbox.read(path, 10)


def test_a_private_umask_does_not_lock_the_guest_out(start):
    before = os.umask(0o077)
    try:
        assert start().run("ls -a /workspace").output == ".\n..\n"
    finally:
        os.umask(before)
