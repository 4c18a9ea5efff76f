import json
import random
from datetime import datetime

import pytest
from PIL import Image

from runbook import State
from tests.support.pages import cited, message, page, run, tool


@pytest.mark.parametrize("kind", ["page", "message"])
def test_a_state_that_is_only_an_image_is_returned(holding, tmp_path, kind):
    Image.linear_gradient("L").save(picture := tmp_path / "shot.png")
    memory = holding(run("shot", State(kind=kind, images=[str(picture)])))
    evidence = memory.query("What is this?", picture)
    assert cited(evidence) == ["shot:0"]
    assert [item.type for item in evidence.items] == ["text", "image"]


@pytest.mark.parametrize("said", ["", "Done."])
def test_a_thought_is_shown_where_only_it_matches(holding, said):
    memory = holding(run("plan", message(said, "assistant", thought="Try the giraffe first.")))
    assert "thought: Try the giraffe first." in memory.query("giraffe").text
    for words in ("giraffe", '"giraffe first"'):
        assert "thought: Try the giraffe first." in memory.search(words).hits[0].text


@pytest.mark.parametrize("state", [page("Form", "button 'Send'"), message("Sent.")])
def test_a_word_of_the_goal_alone_finds_its_run(holding, state):
    memory = holding(
        run("empty", goal="Renew the passport"),
        run("other", message("Hello.")),
        run("wanted", state, goal="Renew the passport"),
    )
    assert cited(memory.query("passport")) == ["wanted:0"]


def test_a_page_of_plain_text_is_quoted_as_it_stands(holding):
    text = "def f():\n\tif x:\n\t\treturn 1\n\t[abc] note\nrequire 'json', extra\n|\nend"
    memory = holding(run("plain", State(observation=text), State(observation="An extra day.")))
    assert text in memory.query("extra").text
    assert {hit.citation for hit in memory.search("extra").hits} == {"plain:0", "plain:1"}


@pytest.mark.parametrize(
    ("stored", "asked"), [("Ship it🚀", "🚀"), ("שָׁלוֹם", "שלום"), ("مَرْحَبًا", "مرحبا")]
)
def test_emoji_and_words_with_vowel_marks_are_found(holding, stored, asked):
    memory = holding(run("other", message("Hello 🙂")), run("wanted", message(stored)))
    assert cited(memory.query(asked)) == ["wanted:0"]


def test_nothing_is_lost_where_a_long_line_is_wrapped(holding):
    ids = [f"ord_{random.Random(n).getrandbits(64):016x}" for n in range(80)]
    words = [f"w{n}x" for n in range(200)]
    minified = json.dumps([{"id": id} for id in ids], separators=(",", ":"))
    memory = holding(run("api", tool("run", "curl", minified), tool("run", "cat", " ".join(words))))
    assert [id for id in ids if id not in memory.query(id).text] == []
    assert memory.search(f'"{" ".join(words[100:130])}"').hits[0].citation == "api:1"


@pytest.mark.parametrize("needle", ["XQ_4471_ZED", "libfrob"])
def test_a_rare_word_in_a_huge_output_is_shown_among_better_states(holding, needle):
    lines = [f"collecting module_{n} build step" for n in range(3000)]
    lines[2000] = f"fatal: {needle} missing"
    others = [
        run(
            f"other-{n}",
            message(f"What went wrong with build {n}?"),
            tool("run", "make", "missing"),
        )
        for n in range(25)
    ]
    memory = holding(run("huge", tool("run", "make", "\n".join(lines))), *others)
    for budget in (60, 500, 8000):
        evidence = memory.query(f"What went wrong with the build: {needle} missing?", budget=budget)
        assert lines[2000] in evidence.text and "huge:0" in cited(evidence)
        assert len(evidence.text) <= 4 * budget and len(cited(evidence)) <= 20


def test_a_state_of_a_later_day_has_its_date(holding):
    first, later = datetime(2025, 1, 1, 9), datetime(2025, 1, 9, 17)
    states = message("Plan the deploy.", time=first), message("Deploy now.", time=later)
    text = holding(run("days", *states, started=first)).query("deploy").text
    assert "days:0 · user · 09:00" in text and "days:1 · user · 2025-01-09 17:00" in text


def test_empty_evidence_says_why_unless_nothing_matches(holding):
    memory = holding(run("chat\ud800", message("To be among tulips " * 20)), run("empty"))
    assert "common words" in memory.query("To be?").warnings[0]
    assert "budget" in memory.query("tulips", budget=20).warnings[0]
    assert "no states" in memory.query("tulips", trajectory_ids=["empty"]).warnings[0]
    assert memory.query("roses", trajectory_ids=["chat\ud800"]).warnings == []


def test_an_id_that_looks_like_a_citation_of_no_state_is_an_id(holding):
    memory = holding(run("a", message("one")), run("a:0", message("two")), run("a:1"))
    assert [memory.show(each)["id"] for each in ("a:0", "a:0:0", "a:1")] == ["a", "a:0", "a:1"]


def test_a_long_procedure_says_that_it_is_cut(holding):
    waits = [page("Cart", "button 'Pay'", action="noop()")] * 206
    assert "… and 6 later states" in holding(run("long", *waits)).query("How do I pay?").text
