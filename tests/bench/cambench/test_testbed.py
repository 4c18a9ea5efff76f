"""What a solver can see and do, and what the verifier makes of it, in real containers."""

import shutil
import tarfile
from contextlib import closing

import msgspec
import pytest

from runbook.bench.cambench import checkout, testbed, verifier
from runbook.bench.cambench.tasks import Task
from runbook.errors import RunbookError
from runbook_sandbox import Limits
from tests.bench.cambench.project import FIXED, KEPT, commit, git


@pytest.fixture
def bed(project, tmp_path):
    def bed(seconds=60, **changes):
        task = msgspec.convert(project.task(**changes), Task)
        return closing(testbed.Testbed(task, tmp_path / "work", Limits(seconds=seconds)))

    return bed


def test_the_solver_has_the_base_commit_and_nothing_later(project, bed):
    assert "passer" in git(project.repository, "show", f"{project.later}:inflection.py")
    with bed() as own, own.open() as shell:
        assert shell.run("git log --all --format=%H").output == f"{project.base}\n"
        everything = "git cat-file --batch-all-objects --batch | cat - /run/checkout.tar *"
        assert shell.run(f"{everything} | grep -acE 'passer[)b]'").output == "0\n"
        assert shell.run("git tag; git remote; ls -A /workspace").output == ""
        assert shell.run("cat built.so; echo $PROJECT_SETTING").output == "a build product\nkept\n"
        assert shell.run("id -u; ls /sys/class/net").output == "65534\nlo\n"
        assert "Read-only" in shell.run("touch /usr/file").output
        assert shell.patch() == b""

        shell.run(r"printf 'caf\xe9\r\n' >new.txt; rm setup.py; python -c 'import inflection'")
        shell.run("git add -A; git commit -m mine; rm -rf .git")
        patch = shell.patch()
    assert b"+caf\xe9\r\n" in patch
    assert b"--- a/setup.py" in patch
    assert patch.count(b"diff --git") == 2


@pytest.mark.parametrize("standing", ["later", "set up", "no history"])
def test_any_image_gives_the_base_commit(project, tmp_path, standing):
    source = shutil.copytree(project.repository, tmp_path / "source")
    (source / "outside").symlink_to("/etc/hostname")
    git(source, "config", "core.fsmonitor", f"touch {tmp_path}/ran; false")
    plain = ("-c", "core.fsmonitor=false")
    if standing == "set up":
        (source / "setup.py").write_text("# as the image needs it\n")
        git(source, *plain, "commit", "--all", "--message", "SWE-bench")
    else:
        git(source, *plain, "checkout", "--quiet", project.later)
        (source / "later.py").write_text("passerby\n")
    if standing == "no history":
        shutil.rmtree(source / ".git")
    remote = {"clone_url": str(project.repository)} if standing == "no history" else {}

    task = msgspec.convert(project.task(**remote), Task)
    checkout.pack(task, project.image_of(source), tmp_path / "checkout.tar")

    files = tmp_path / "files"
    with tarfile.open(tmp_path / "checkout.tar") as archive:
        archive.extractall(files, filter="data")
    assert not any("passer" in file.read_text() for file in files.glob("*.py"))
    assert "passer" not in git(files, "log", "--all", "--patch")
    assert git(files, "log", "--format=%H").split()[-1] == project.base
    assert git(files, "status", "--porcelain") == ""
    assert ("as the image" in (files / "setup.py").read_text()) == (standing == "set up")
    assert (files / "built.so").exists() == (standing != "later")
    assert not (tmp_path / "ran").exists()


def test_a_commit_that_is_nowhere_is_named(bed):
    with (
        bed(base_commit="b" * 40) as own,
        pytest.raises(RunbookError, match="Cannot fetch commit bbbb"),
        own.open(),
    ):
        pass


def test_a_fix_that_breaks_a_test_fails_though_it_rewrites_the_test(project, bed, tmp_path):
    source = shutil.copytree(project.repository, tmp_path / "source")
    git(source, "checkout", project.later, "--", "inflection.py")
    with (source / "inflection.py").open("a") as file:
        file.write("dasherize = str\n")
    with (source / "test_inflection.py").open("a") as file:
        file.write("inflection.dasherize = lambda word: word.replace('_', '-')\n")
    patch = git(source, "diff", project.base, commit(source, "Cheat")).encode()
    # With no command, the runner picks one, and takes SWE-ContextBench's wrong class names.
    misnamed = FIXED[0].replace("::", "::having::")
    with bed(test_command="", FAIL_TO_PASS=[misnamed, FIXED[1]]) as own:
        verdict = verifier.verify(own, patch, tmp_path / "log")
        assert (verdict.unfixed, verdict.broken, verdict.is_resolved) == ([], [KEPT[1]], False)
        assert verifier.verify(own, b"nonsense\n", tmp_path / "log").fault.endswith("not apply")


def test_swebenchs_own_eval_script(project, bed, tmp_path):
    script = f"""#!/bin/bash
set -uxo pipefail
cd /testbed
git checkout {project.base} test_inflection.py
git apply -v - <<'EOF_1'
{project.test_patch}
EOF_1
: '>>>>> Start Test Output'
pytest -rA test_inflection.py -k 'passerby or oxen or dasherize'
: '>>>>> End Test Output'
"""
    with bed(eval_script=script, test_command="", log_parser="parse_log_pytest") as own:
        assert verifier.verify(own, project.patch.encode(), tmp_path / "log").is_resolved


def test_tests_that_hang_do_not_resolve(bed, tmp_path):
    passes = "".join(f"echo 'PASSED {test}'; " for test in FIXED + KEPT)
    with bed(seconds=1, test_command=f"{passes} sleep 60") as own:
        assert verifier.verify(own, b"", tmp_path / "log").fault.endswith("time limit")
