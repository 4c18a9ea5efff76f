"""The shipped helpers and manifests, in one sandbox of each kind."""

import re

import pytest

from runbook import Memory, State, Trajectory
from runbook.agents.trace import Trace
from runbook.evidence.inquiry import Inquiry
from tests.support.agents import QUESTION
from tests.support.pages import page, tool
from tests.support.sandboxes import require

ODD_ID = "../Odd id: 名前"
LONG = Trajectory(
    id="long",
    states=[
        State(kind="message", observation="\n".join(f"wide line {n} of many" for n in range(900))),
        *(State(kind="message", observation=f"short {n}") for n in range(14)),
    ],
)
CODE = Trajectory(
    id="code",
    states=[
        tool(
            "run", "cat shapes.py", '    41→class Point(Base):\nname = "flat"\nRemovedIn40Warning'
        ),
        tool("run", "env", "name = round\nstatus 404"),
        tool("run", "cat notes", "汉字很宽。" * 20_000 + "the end"),
        tool("run", "pytest | head", "Tomé: 1 failed", thought="Well. " * 500 + "Second thoughts"),
        page(
            "Shop",
            url=f"http://shop.example/{'a' * 80}?key=7",
            error=True,
            metadata={"error": "Got an empty action"},
        ),
    ],
)
ROWS = [f"heading 'Row {n}'" for n in range(12)]
SORTED = Trajectory(
    id="sorted", states=[page("List", *rows) for rows in (ROWS, ROWS[::-1], ROWS[:2])]
)
ODD = Trajectory(id=ODD_ID, states=[State(kind="message", observation="zebra " + "a" * 60 + "!")])


@pytest.fixture(scope="module", params=["docker", "bubblewrap"])
def sh(request, store):
    with pytest.MonkeyPatch.context() as monkeypatch:
        sandbox = require(request.param, monkeypatch)
        with Memory(store, "default", sandbox=sandbox, keep_warm=False) as memory:
            memory.insert(LONG)
            memory.insert(ODD)
            memory.insert(CODE)
            memory.insert(SORTED)
            with memory.haystack() as haystack:
                inquiry = Inquiry(haystack, QUESTION)
            with memory.crew.workspace(inquiry, "outside", Trace(QUESTION, "agent")) as workspace:
                yield workspace.shell


def states(output):
    return re.findall(r"(?m)^#+ (.+?:\d+) · ", output)


def numbers(output):
    return [int(number) for number in re.findall(r"(?m)^(\d+)\|", output)]


def test_search_gives_one_hit_a_page_with_its_enclosing_form(sh):
    output = sh("search priority blocker --url newticket")
    assert len(states(output)) == 1
    assert "9 states match" in output
    assert re.search(r"(?s)\|form\n.*'blocker', 'critical'", output)


def test_search_by_phrase_regex_and_run(sh):
    assert "reserved for" in sh("search --phrase 'tokens are reserved'")
    assert sh("search --phrase 'reserved are tokens'") == "Nothing matches."
    assert "heading 'Create New Ticket'" in sh("search --regex '^HEADING .create n.w'")
    for words in ("ticket", "--regex tick.t"):
        found = states(sh(f"search {words} --in close-duplicate"))
        assert {citation.partition(":")[0] for citation in found} == {"close-duplicate"}


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("--phrase RemovedIn40Warning", ["code:0"]),
        ("--phrase removedin40warning", ["code:0"]),
        ("""--phrase 'name = "flat"'""", ["code:0"]),
        ("""--phrase 'name = "round"'""", []),
        ("--regex '^absent|^status'", ["code:1"]),
        ("--regex '(?i)(^STATUS)'", ["code:1"]),
        ("--regex '^404|^[^a-z]tatus|[|^]$'", []),
        ("--regex '^absent|1:2'", []),
        (r"--regex '^class Point\('", ["code:0"]),
        (r"--regex '^\$ env'", ["code:1"]),
        (r"--regex '^\$ name'", []),
        (r"--regex '\$\s+env|\Aabsent'", ["code:1"]),
        (r"--regex '\Astatus'", ["code:1"]),
        (r"--regex '\w+\|\w+'", []),
        (r"--regex '(?-i)404x|STATUS'", []),
        (r"--regex '\bTom\b'", []),
        ("--regex 'second thoughts$'", ["code:3"]),
        ("--regex 'key=7$'", ["code:4"]),
        ("--phrase 'an empty action'", ["code:4"]),
        (r"--regex '\b404\b'", ["code:1"]),
        (r"--regex '\b40\b'", []),
        ("--regex '[[:digit:]|]{3}$'", ["code:1"]),
    ],
)
def test_a_search_finds_what_is_there_and_no_more(sh, search, expected):
    output = sh(f"search {search} --in code")
    assert (states(output), "exit status" in output) == (expected, False)


@pytest.mark.parametrize("search", ["--regex 'sec.nd th|absent'", "--phrase 'second thoughts'"])
def test_a_hit_deep_in_a_thought_shows_that_part(sh, search):
    assert "Well. Second thoughts" in sh(f"search {search}")


def test_a_phrase_may_be_copied_from_a_shown_line(sh):
    line = re.search(r"combobox '[^']*' value='critical'", sh("show report-defect:3"))[0]
    assert line in sh(f'search --phrase "{line}"')


def test_a_search_that_cannot_match_says_why(sh):
    assert "only as a phrase" in sh("search the")
    assert "write | between" in sh(r"search --regex 'zebra\|ticket'")


def test_a_regex_is_not_tried_on_line_numbers(sh):
    assert sh("search --regex '0:12' --in report-defect") == "Nothing matches."
    assert "line 123 of" in sh(r"search --regex '12\d of' --in long")


def test_search_clamps_its_limit_and_says_what_it_cut(sh):
    output = sh("search ticket --limit 0")
    assert len(states(output)) == 1
    assert "[cut: more pages may match" in output
    assert len(states(sh("search ticket --limit 5000"))) > 6
    assert "[cut: only the first 100 matches" in sh("search --regex 'wide line'")


def test_a_regex_that_matches_more_than_a_request_holds(scripted, bubblewrap, tmp_path):
    memory, _ = scripted(None, tmp_path / "store")
    state = State(kind="message", observation="\n".join(f"row {n}" for n in range(100)))
    with memory.scope.transaction():
        for number in range(1700):
            memory.scope.put(Trajectory(id=f"{number:0>100}", states=[state]))
    with memory.haystack() as haystack:
        inquiry = Inquiry(haystack, QUESTION)
    with memory.crew.workspace(inquiry, "outside", Trace(QUESTION, "agent")) as workspace:
        output = workspace.shell("search --regex r.w")
        assert "1700 states match" in output and "only the first 50 matches" in output
        assert "[cut" not in workspace.shell(f"search --regex 'row 7$' --in {1699:0>100}")


def test_a_regex_needs_no_ripgrep(sh):
    only_grep = "mkdir -p /tmp/bin; ln -sf /bin/grep /tmp/bin; PATH=/tmp/bin helpers/"
    assert (
        sh(f"{only_grep}search --regex zebr.") == sh("search --regex zebr.") != "Nothing matches."
    )


@pytest.mark.parametrize("pattern", ["(a+)+$", "(a|aa)*b{9}", "(.*a){40}x"])
def test_a_pathological_regex_leaves_the_host_answering(sh, pattern):
    sh(f"search --regex '{pattern}'; search --phrase '{pattern}' --url '{pattern}'", 5)
    assert "zebra" in sh("search zebra")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("3", [3]),
        ("2-4", [2, 3, 4]),
        ("4-2", [2, 3, 4]),
        ("0-2", [1, 2]),
        ("-2", [1, 2]),
        ("5,1-2", [1, 2, 5]),
    ],
)
def test_show_takes_a_range_of_lines(sh, lines, expected):
    output = sh(f"show report-defect:1 --lines {lines}")
    assert numbers(output) == expected
    assert re.search(r"\[the state has \d+ lines\]", output)


def test_show_clamps_ranges(sh):
    whole = numbers(sh("show report-defect:1"))
    assert whole == list(range(1, len(whole) + 1))
    for lines in ("5-", "5-9999"):
        assert numbers(sh(f"show report-defect:1 --lines {lines}")) == whole[4:]
    assert states(sh("show report-defect:4-99")) == ["report-defect:4", "report-defect:5"]


def test_show_gives_a_span_as_differences_and_a_state_as_recorded(sh):
    second = sh("show report-defect:2-3").partition("## report-defect:3")[2]
    assert len(numbers(second)) == 1
    assert re.search(r"(?m)^\d+\|\+.*value='critical'", second)
    assert "lines as in the state before" in second
    assert re.search(r"\[\w+\] button 'Create ticket'", sh("show report-defect:1 --raw"))


def test_show_does_not_call_rows_in_a_new_order_the_same(sh):
    second = sh("show sorted:0-1").partition("## sorted:1")[2]
    assert re.findall(r"'Row (\d+)'", second) == [str(n) for n in range(11, -1, -1)]


def test_show_says_what_it_cut(sh):
    assert sh("show sorted:2").endswith("[cut: more lines went; see `changes`]")
    output = sh("show long:0")
    assert len(output) < 12_200
    assert re.search(r"\[cut: \d+ more lines; name one state, with --lines\]$", output)
    assert "wide line 899" in sh("show long:0 --lines 890-")
    assert sh("show long:1-14").endswith("[cut: 4 more states; name a shorter span]")
    assert sh("show code:2").endswith("name one state, with --lines]")
    assert sh("show code:2 --raw").endswith("[cut: --skip 2000 goes on]")
    assert sh("show code:2 --raw --lines 2 --skip 100000").split("\n")[1] == "the end"


def test_changes(sh):
    output = sh("changes report-defect:3")
    assert re.search(r"(?m)^-\d+\|.*value='major'.*\n\+\d+\|.*value='critical'", output)
    assert output == sh("changes report-defect:2 report-defect:3")
    assert sh("changes log:1 log:1").endswith("They are the same.")


def test_timeline(sh):
    output = sh("timeline report-defect log:1-99")
    assert "report-defect · success · 6 states" in output
    assert "1. click link 'NEW TICKET' → New Ticket" in output
    log = output.partition("## run log")[2]
    assert re.findall(r"(?m)^(\d)\. ", log) == ["1", "2", "3"]
    assert "pytest -q (FAILED: " in log


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("search", "search WORDS"),
        ("search x --limit many", "search WORDS"),
        ("search x --colour", "search WORDS"),
        ("search --regex '('", "unclosed group"),
        ("search x --regex y", "takes no words"),
        ("search x --in absent", "no trajectory 'absent'"),
        ("show log:1 --lines x", "show ID:STATE"),
        ("show log:1,2", "is no citation"),
        ("show log:4", "has 4 states"),
        ("changes log:0", "is the first state"),
        ("changes log", "Name one state"),
        ("timeline", "timeline ID"),
    ],
)
def test_a_wrong_call_is_explained(sh, command, message):
    output = sh(command)
    assert message in output
    assert "Traceback" not in output
    assert output.endswith("[exit status 1]")


@pytest.mark.parametrize("helper", ["show", "timeline"])
def test_a_wrong_citation_costs_only_itself(sh, helper):
    output = sh(f"{helper} absent:0 log:3")
    assert "pytest -q" in output
    assert output.endswith("There is no trajectory 'absent'.\n[exit status 1]")


def test_an_id_that_is_no_file_name_works_everywhere(sh):
    for command in ("search zebra", "search --regex zebr.", f"show '{ODD_ID}:0'"):
        assert states(sh(command)) == [f"{ODD_ID}:0"]
    file = re.search(r"trajectories/\S+", sh("grep 'Odd id' manifests/trajectories.md"))[0]
    assert "zebra" in sh(f"cat {file}")


def test_grep_and_show_number_lines_alike(sh):
    found = sh("grep -m1 \"heading 'Create New Ticket'\" trajectories/report-defect.txt")
    state, line = found.split(":", 1)
    assert line in sh(f"show report-defect:{state}").split("\n")


def test_a_states_screenshot_is_in_the_workspace(sh):
    path = re.search(r"screenshot: (\S+)", sh("show report-defect:1"))[1]
    assert sh(f"head -c 4 {path}") == "RIFF"


def test_a_failure_behind_a_pipe_is_no_command_that_worked(sh):
    commands = sh("cat manifests/commands.md")
    assert "- env ·" in commands and "pytest | head" not in commands


def test_the_manifests(sh):
    runs = sh("grep -A6 '^## report-defect' manifests/trajectories.md")
    for fact in ("success", "goal: Report a critical", "click link 'NEW TICKET'"):
        assert fact in runs
    assert sh("grep -c '^## ' manifests/trajectories.md") == sh("ls trajectories | wc -l") == "16"
    (page,) = sh("grep '^- New Ticket' manifests/atlas.md").split("\n")
    for fact in ("report-defect:1", "reached by: click link 'NEW TICKET'", "textbox 'Summary:'"):
        assert fact in page
    assert "- tracker/ticket.py · 1× · log:2" in sh("cat manifests/files.md")
    assert "- pytest -q · 1× · log:3" in sh("cat manifests/commands.md")
    assert "log:1" in sh("cat manifests/errors.md")
