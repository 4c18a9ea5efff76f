"""Logs with odd values and unclosed tags give trajectories or problems, never an exception."""

import math
import random

import pytest

from runbook import Memory
from runbook.ingest import ingest
from tests.support import logs
from tests.support.logs import LOGS, claude, claude_call, read, save, steps, stored, web_run

ALL = LOGS | {"lme-v2": (lambda: [web_run("a")], "log.jsonl")}
ODD = [
    *(None, True, 0, 10**30, math.nan, "", "\ud800", "a\0b", "/" + "x" * 5000, "{", "[" * 3000),
    *("0001-01-01T00:00:00+23:00", "data:", [], [None], ["\ud800"], {}, {"\ud800": 1}),
]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("source", ALL)
def test_odd_values_anywhere(tmp_path, source):
    (make, name), chance = ALL[source], random.Random(source)
    for number in range(40):
        log = make()
        for parent, key in chance.sample(list(places(log)), 2):
            parent[key] = chance.choice(ODD)
        save(tmp_path / f"in/{number}/{name}", log)
    with Memory(tmp_path / "store") as memory:
        report = ingest(memory.scope, [tmp_path / "in"])
        assert sum(report.files.values()) == 40
        assert report.added
        for id, trajectory in stored(memory.scope).items():
            assert len(memory.show(id)["steps"]) == len(trajectory.states)


def test_a_result_whose_tool_has_a_list_for_a_name(tmp_path):
    log = [*logs.chat_log(), {"role": "tool", "name": ["ls"], "content": "a.txt"}]
    assert read(tmp_path, log).states[-1].observation == "a.txt"


# Each of these once took time in the square of its length, which at this size is many minutes.
@pytest.mark.parametrize("piece", ["\n", "<system-reminder>\n", "<issue>", "\nISSUE:\n"])
def test_a_request_that_repeats_an_opening(tmp_path, piece):
    text = f"Fix{piece * 150_000}it"
    assert read(tmp_path, [claude("user", text)]).goal == text
    log = logs.mini_log()
    log["messages"][1]["content"] = text
    assert read(tmp_path, log, "mini.json").goal == text


def test_a_patch_that_never_ends(tmp_path):
    text = "*** Begin Patch\n" * 60_000
    assert steps(read(tmp_path, [claude_call("a", "apply_patch", text)]))[0][0] == text


def test_an_edit_of_every_second_line_of_a_long_file(tmp_path):
    old, new = ("\n".join(f"{n}{mark * (n % 2)}" for n in range(60_000)) for mark in "ab")
    edit = {"file_path": "a.txt", "old_string": old, "new_string": new}
    lines = read(tmp_path, [claude_call("a", "Edit", edit)]).states[0].action.split("\n")
    assert {"-59999a", "+59999b"} <= set(lines)
