import subprocess

import pytest

from runbook.formats.projects import of_remote, of_run


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


def repository(folder):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


def test_worktrees_go_together_and_namesakes_apart(tmp_path):
    one, two = repository(tmp_path / "one/shop"), repository(tmp_path / "two/shop")
    git(one, "worktree", "add", tmp_path / "feature")
    folders = [one, tmp_path / "feature", one / "deleted/src", two]
    assert [of_run(str(folder), "") for folder in folders] == [str(one)] * 3 + [str(two)]
    git(one, "remote", "add", "origin", "https://ann:secret@github.com/acme/shop.git")
    assert of_run(str(tmp_path / "feature"), "") == "acme/shop"


def test_nothing_in_a_repositorys_config_runs(tmp_path):
    folder, canary = repository(tmp_path / "shop"), tmp_path / "ran"
    for key in ("core.fsmonitor", "core.pager", "core.sshCommand"):
        git(folder, "config", key, f"touch {canary}")
    assert of_run(str(folder), "") == str(folder)
    assert not canary.exists()


@pytest.mark.parametrize(
    ("folder", "goal", "project"),
    [
        ("/gone/shop/.claude/worktrees/agent-1/src", "", "/gone/shop"),
        (r"C:\code\shop\.worktrees\fix", "", r"C:\code\shop"),
        ("/home/gone/.worktrees/fix/src", "", "/home/gone/.worktrees/fix"),
        (".", "Fix this:\n  repo: acme/shop\n", "acme/shop"),
        (None, "Hello", None),
    ],
)
def test_folders_that_are_not_here(folder, goal, project):
    assert of_run(folder, goal) == project


def test_remotes():
    urls = [
        "git@host.example:a/b.git",
        "ssh://git@host.example:22/a/b",
        "https://host.example/a/b/",
    ]
    assert set(map(of_remote, urls)) == {"host.example/a/b"}
    assert [of_remote(url) for url in ("", "/srv/shop.git", "../shop")] == [None] * 3
