import re
from datetime import datetime

import pytest

from runbook import State
from tests.support.pages import cited, message, run, tool


def on(path, operation, change=""):
    metadata = {"operation": operation, "paths": [path]}
    return State(kind="tool_result", action=f"{path}\n{change}", metadata=metadata)


def test_a_fix_is_told_from_the_problem_to_its_check(holding):
    reading = [tool("read", f"src/module{n}.py", f"import part{n}") for n in range(30)]
    session = run(
        "fix",
        message("Uploads crash on empty files."),
        *reading,
        tool("run", "pytest tests/test_upload.py", "ZeroDivisionError: by zero", error=True),
        tool("edit", "src/upload.py", "+ if not size: return"),
        tool("run", "pytest tests/test_upload.py", "3 passed"),
        message("It is mended.", "assistant"),
        started=datetime(2026, 5, 4),
    )
    text = holding(session).query("How did we fix the ZeroDivisionError?", budget=400).text
    told = ["2026-05-04", "the problem", "what failed", "the edit", "if not size", "3 passed"]
    places = [text.index(part) for part in told]
    assert places == sorted(places)


def test_a_hit_in_a_huge_output_shows_the_matching_part(holding):
    lines = [f"compiling unit {n}" for n in range(50_000)]
    lines[31_000] = "warning: libfrob is deprecated"
    memory = holding(run("build", tool("run", "make", "\n".join(lines))))
    text = memory.query("What was said of libfrob?", budget=1000).text
    assert "$ make" in text and "warning: libfrob is deprecated" in text


def test_output_with_no_command_gets_no_prompt(holding):
    text = holding(run("build", tool("run", None, "libfrob is deprecated"))).query("libfrob").text
    assert "\nlibfrob is deprecated" in text


def test_named_steps_are_shown_and_actions_are_counted(holding):
    moves = [tool("", "left" if n % 3 else "up", f"You are in room {n * 7}.") for n in range(60)]
    memory = holding(run("maze", *moves))
    evidence = memory.query("How many moves went up, and what was seen at steps 41-42?")
    assert {"maze:41", "maze:42"} <= set(cited(evidence))
    assert "counts: left 40, up 20" in evidence.text


def test_the_latest_statement_comes_first_and_is_marked(holding):
    said = {3: "I live in Oslo, a city that I love.", 9: "I live in Lima.", 6: "I live in Rome."}
    chats = [
        run(f"chat-{month}", message(text), started=datetime(2026, month, 1))
        for month, text in said.items()
    ]
    evidence = holding(*chats).query("Where do I live?")
    assert cited(evidence) == ["chat-9:0", "chat-6:0", "chat-3:0"]
    assert "2026-09-01 · the latest here" in evidence.text


def test_a_report_is_not_the_fix_and_an_edit_shows_what_it_changed(holding):
    context = "".join(f" unchanged line number {n} of the file\n" for n in range(60))
    session = run(
        "fix",
        message("Uploads crash."),
        on("upload.py", "read"),
        on("upload.py", "edit", f"{context}-return 1 / size\n+return size and 1 / size"),
        tool("run", "cat upload.py", "..."),
        tool("run", "python check.py", "fine"),
        on("report.json", "edit", "+Uploads crash no more"),
    )
    text = holding(session).query("Why did uploads crash?", budget=200).text
    assert "fix:2 · tool · the edit" in text and "+return size and 1 / size" in text
    assert "fix:4 · tool · run afterwards" in text and text.count("the edit") == 1


def test_the_headings_of_many_logs_do_not_crowd_out_all_evidence(holding):
    logs = [
        run(f"log-{n}", tool("run", f"make {n}", "linker error"), goal="Build it all again. " * 20)
        for n in range(12)
    ]
    evidence = holding(*logs).query("linker error", budget=200)
    assert cited(evidence) == ["log-0:0", "log-1:0"]


UNTIDY = run(
    "fix",
    message("Uploads crash on empty files."),
    tool("run", "pip install -e .", "error: the uploads wheel is broken", error=True),
    tool("run", "python check.py", "SyntaxError in uploads", error=True),
    tool("run", "cd src && python3 ../check.py", "ZeroDivisionError", error=True),
    on("upload.py", "read"),
    on("upload.py", "edit", "-return 1 / size\n+return size and 1 / size"),
    tool("run", "cd testbed && python --version", "Python 3.11"),
    tool("run", "python -m pytest | head", "/usr/bin/python: No module named pytest"),
    tool("run", "git -C testbed add -A"),
    tool("run", "LANG=C python3 check.py -v 2>&1 | tail", "fine"),
    on("summary.json", "read"),
    on("summary.json", "edit", "+Uploads crash on empty files no more"),
)


def captions(evidence):
    told = re.findall(r"fix:(\d+) · tool · (what failed|the edit|run afterwards)", evidence.text)
    return {int(index): caption for index, caption in told}


def test_chores_and_slips_have_no_part_in_the_story(holding):
    evidence = holding(UNTIDY).query("Why did uploads crash on empty files?")
    assert captions(evidence) == {3: "what failed", 5: "the edit", 9: "run afterwards"}


def test_a_chore_that_is_asked_about_is_what_failed(holding):
    assert captions(holding(UNTIDY).query("Which wheel was broken?"))[1] == "what failed"


def test_a_phrase_is_found_behind_thousands_of_states_with_its_words(holding):
    decoys = [message(f"true to {n} by") for n in range(3500)]
    memory = holding(run("long", *decoys, message("Set it to true by hand, " + "slowly " * 20)))
    assert [hit.citation for hit in memory.search('"to true by"').hits] == ["long:3500"]


@pytest.mark.parametrize(
    "command",
    [
        "cd /repo\npytest",
        "echo '' | ./upload",
        "cat > t.py <<'EOF'\nimport upload; ls\nEOF\npython3 t.py",
        "pip install -e .",
    ],
)
def test_a_command_that_fails_and_passes_after_the_edit(holding, command):
    session = run(
        "fix",
        message("Uploads crash on empty files."),
        tool("run", command, "ZeroDivisionError", error=True),
        on("upload.py", "edit", "-return 1 / size"),
        tool("run", "grep -n 'size | 0; a' upload.py | head"),
        tool("run", command, "fine"),
    )
    evidence = holding(session).query("Why did uploads crash on empty files?")
    assert captions(evidence) == {1: "what failed", 2: "the edit", 4: "run afterwards"}
