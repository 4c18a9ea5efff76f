"""The everyday commands, each in a process of its own."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version

import pytest

from runbook import Memory, State, Trajectory
from runbook.recalled import NOTICE
from tests.support.cli import COMMAND, runbook, runbook_json
from tests.support.logs import data_uri
from tests.support.ports import dead_address
from tests.support.scripted_model import Say, ScriptedModel
from tests.support.stores import confined, page, run

STEERING = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e\r[link=x]y[/link] [/bold] :smile:"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands") / "store"
    with Memory(folder) as memory:
        states = [page("Cart", images=[data_uri()]), page("Receipt 東京", action="click('2')")]
        memory.insert(Trajectory(id="buy", goal="Buy tea", outcome="success", states=states))
        fix = State(
            kind="tool_result", action="git push --force", observation="Refused", error=True
        )
        started = datetime(2026, 3, 1, 12, tzinfo=UTC)
        memory.insert(Trajectory(id="fix", project="acme/shop", started=started, states=[fix]))
    with Memory(folder, f"odd{STEERING}") as memory:
        text = f"cart {STEERING}"
        said = State(kind="tool_result", tool=text, action=text, thought=text, observation=text)
        memory.insert(Trajectory(id=text, goal=text, project=text, states=[said, page(text)]))
    return folder


@pytest.fixture(autouse=True)
def store(folder, monkeypatch, isolated_settings):
    monkeypatch.setenv("RUNBOOK_STORE", str(folder))


def test_list():
    found = [(t["id"], t["goal"], t["outcome"], t["states"]) for t in runbook_json("list")]
    assert found == [("buy", "Buy tea", "success", 2), ("fix", "", None, 1)]
    table = runbook("list", "--project", "shop", "--since", "2026-02-28", "--until", "2026-03-02")
    assert table.stdout == "id\tstates\tdate\tproject\nfix\t1\t2026-03-01\tacme/shop\n"


def test_a_query_cites_what_show_accepts(folder):
    evidence = runbook_json("query", "What is in the cart?", "--budget", 300)
    with Memory(folder) as memory:
        assert (
            evidence["items"]
            == memory.query("What is in the cart?", budget=300).model_dump()["items"]
        )
    assert evidence["mode"] == "fast"
    assert {item["type"] for item in evidence["items"]} == {"text", "image"}
    printed = runbook("query", "What is in the cart?").stdout
    assert printed.startswith(NOTICE)
    assert "buy:0" in printed
    assert "fast mode" in printed.splitlines()[-1]
    assert "button 'Save'" in runbook("show", "buy:0").stdout


def test_show():
    assert [step["citation"] for step in runbook_json("show", "buy")["steps"]] == ["buy:0", "buy:1"]
    (step,) = runbook_json("show", "buy:1-99", "--raw")["steps"]
    assert step["lines"][1:] == page("Receipt 東京").observation.split("\n")


def test_search():
    found = runbook("search", "東京").stdout
    assert ("buy:1" in found, "fix:0" in found) == (True, False)


def test_stats():
    stats = runbook_json("stats", "--scope", "default")
    totals = stats["scopes"]["default"]
    assert (totals["trajectories"], totals["states"], totals["images"]) == (2, 3, 1)
    assert "default\t2\t3\t1" in runbook("stats").stdout


def test_forget_and_reindex(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNBOOK_STORE", str(tmp_path))
    with Memory() as memory:
        for id in "abc":
            memory.insert(run(id, "Cart"))
        assert "Forgot 2 " in runbook("forget", "a", "b", "a").stdout
        assert runbook("reindex").stdout == "Indexed scope 'default'.\n"
        assert [str(span) for span in memory.query("cart").spans] == ["c:0"]


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["query", "cart", "--store", "absent"], 1, "There is no store at"),
        (["stats", "--store", "~no-such-user/x"], 1, "There is no store at"),
        (["query", "cart", "--scope", "typo"], 1, "nothing in scope 'typo': choose one of default"),
        (["list", "--scope", ""], 2, "name is empty"),
        (["query", " "], 2, "The question is empty"),
        (["search", ""], 2, "The search is empty"),
        (["query", "cart", "--image", "absent.png"], 2, "absent.png is missing"),
        (["query", "cart", "--mode", "quick"], 2, "needs a model"),
        (["query", "cart", "--jsn"], 2, "no option --jsn: did you mean --json?"),
        (["query", "--budjet=3", "cart"], 2, "no option --budjet: did you mean --budget?"),
        (["query", "cart", "-z"], 2, "no option -z: see `runbook query --help`."),
        (["query", "my", "cart"], 2, "put it in quotes"),
        (["show", "typo"], 1, "no trajectory 'typo'"),
        (["show", "buy:2"], 1, "has 2 states"),
        (["forget", "\udcff"], 1, "no trajectory"),
        (["forget", "--all"], 2, "with --scope"),
    ],
    ids=lambda value: ascii(" ".join(value)) if isinstance(value, list) else "",
)
def test_bad_input_gets_one_sentence(tmp_path, arguments, status, said):
    done = confined(*arguments, status=status, cwd=tmp_path)
    assert said in done.stderr
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [])


def test_bad_options():
    assert "ISO date" in runbook("list", "--until", "9999-12-31T23:59-23:00", status=2).stderr


@pytest.mark.parametrize("command", [["list"], ["query", "cart"], ["search", "cart"]], ids=str)
def test_a_filters_unknown_name_brings_the_known_ones(command):
    said = runbook(*command, "--project", "shp", "--source", "x", "--outcome", "failed").stderr
    assert "project 'shp': choose one of acme/shop." in said
    assert "source 'x': leave it out" in said
    assert len(said.splitlines()) == 3
    assert "outcome 'failed': choose one of success, unknown." in said
    assert "choose" not in runbook(*command, "--project", "shop", "--outcome", "success").stderr


def test_an_agents_option_without_a_model_is_pointed_out():
    assert "No model is named" in runbook("query", "cart", "--learn").stderr
    assert runbook("query", "cart").stderr == ""


@pytest.mark.parametrize("benchmark", ["ama-bench", "amemgym"])
def test_a_missing_extra_is_named_before_a_run_starts(benchmark, tmp_path, monkeypatch):
    (tmp_path / "bm25s.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    step = {"turn_idx": 0, "action": "enter attic", "observation": "A key lies here."}
    pair = {"question_uuid": "q1", "type": "A", "question": "Where?", "answer": "At step 0."}
    episode = {"episode_id": 1, "task": "Find it.", "domain": "Game", "task_type": "house"}
    data = tmp_path / "data.jsonl"
    data.write_text(json.dumps(episode | {"trajectory": [step], "qa_pairs": [pair]}))
    options = ["--evidence-only", "--data", data, "--out", tmp_path / "run"]
    assert "This needs bm25s" in runbook("bench", benchmark, *options, status=1).stderr
    assert not (tmp_path / "run").exists()


def test_no_notes():
    assert "has no notes" in runbook("notes").stdout


def test_version():
    assert runbook("--version").stdout == f"runbook {version('runbook')}\n"


@pytest.mark.parametrize("group", [[], ["bench"], ["kit"], ["workspace"]], ids=str)
def test_help_cuts_no_summary_short(group, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert "..." not in runbook(*group, "--help").stdout.split("Commands:")[1]


def test_a_model_that_cannot_be_reached():
    with dead_address() as address:
        url = f"http://{address}/v1"
        flags = ["--mode", "quick", "--model", "scripted", "--base-url", url]
        assert url in confined("query", "cart", *flags, status=1).stderr


def test_a_question_may_start_with_a_hyphen_and_hold_any_bytes():
    evidence = runbook_json("query", "--force \udcff refused?")
    assert [span["trajectory_id"] for span in evidence["spans"]] == ["fix"]


def test_output_in_an_encoding_that_lacks_a_character(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "Receipt \\u6771\\u4eac" in runbook("show", "buy:1").stdout


def in_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "400"}
    output = b""
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError):
            while block := os.read(ours, 65536):
                output += block
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


@pytest.mark.parametrize(
    "command",
    [["list"], ["stats"], ["query", "cart"], ["search", "cart"], ["show", f"cart {STEERING}:0-1"]],
    ids=lambda command: command[0],
)
def test_stored_text_does_not_steer_the_terminal(command):
    output = in_a_terminal(*command, "--scope", f"odd{STEERING}")
    assert "[link=x]y[/link] [/bold] :smile:" in output
    assert not any(code in output for code in ("\x1b]", "\x1b[2J", "\x07", "\x9b", "\u202e", "\r"))


@pytest.mark.parametrize("command", [["list"], ["export", "-"]], ids=lambda command: command[0])
def test_a_closed_pipe_is_quiet(command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *command], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, "Broken" in done.stderr, "Exception" in done.stderr) == (
        1,
        False,
        False,
    )


def test_fast_mode_loads_no_client_and_a_key_alone_sends_nothing(monkeypatch):
    with ScriptedModel(lambda _: Say("OK")) as model:
        for prefix in ("OPENAI", "RUNBOOK"):
            monkeypatch.setenv(f"{prefix}_API_KEY", "a-key")
            monkeypatch.setenv(f"{prefix}_BASE_URL", model.base_url)
        command = [sys.executable, "-X", "importtime", *COMMAND[1:], "query", "cart", "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (json.loads(done.stdout)["mode"], model.requests) == ("fast", [])
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert loaded & {"numpy", "openai", "docker", "git"} == {"numpy"}


def test_forget_names_the_sub_agents_that_stay(tmp_path):
    with Memory(tmp_path / "store") as memory:
        for id, parent in [("main", None), ("aide", "main"), ("other", "aide")]:
            memory.insert(Trajectory(id=id, parent=parent))
    said = runbook("forget", "main", "--store", tmp_path / "store").stderr
    assert "'aide' stays" in said and "other" not in said
