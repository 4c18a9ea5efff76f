"""The referee, through quick mode."""

import pytest

from runbook import RunbookError
from tests.support.agents import QUESTION
from tests.support.pages import message, run
from tests.support.scripted_agent import in_order, span, submit
from tests.support.scripted_model import Call

GOOD = "report-defect:1"
MANY = ["report-defect:0-5", "close-duplicate:0-7", "add-component:0-5"]  # 20 states


@pytest.fixture
def ask(scripted):
    def query(*replies, **options):
        memory, query.model = scripted(in_order(*replies))
        return memory.query(QUESTION, mode="quick", **options)

    return query


def cited(evidence):
    return [
        f"{each.trajectory_id}:{index}"
        for each in evidence.spans
        for index in range(each.start_state_index, each.end_state_index + 1)
    ]


def test_the_note_is_the_first_item_word_for_word(ask):
    note = 'The form is "Create New Ticket".\n\n  - 优先级 is <b>major</b> {{ x }} [bold]'
    evidence = ask(submit(GOOD, note=note))
    assert evidence.note == evidence.items[0].value == note


def test_lines_narrow_a_state_and_a_quoted_line_is_added(ask):
    whole = ask(submit(GOOD)).text
    narrow = ask(submit(span(GOOD, "1"), note='It says "Create New Ticket".')).items[1].value
    assert "'blocker'" in whole
    assert "'blocker'" not in narrow
    assert "link 'Trac'" in narrow
    assert "heading 'Create New Ticket'" in narrow


@pytest.mark.parametrize(
    ("faulty", "complaint"),
    [
        (submit("absent:0"), "no trajectory 'absent'"),
        (submit("report-defect:6"), "states are 0 to 5"),
        (submit("report-defect:3-2"), "states are 0 to 5"),
        (submit(span(GOOD) | {"start_state_index": -1}), "states are 0 to 5"),
        (submit(span(GOOD, "900")), "`lines` takes ranges"),
        (submit(span(GOOD, "the form")), "`lines` takes ranges"),
        (submit(GOOD, note='It offers "urgent".'), '"urgent" stands in no cited state'),
        (submit(GOOD, note="It offers “urgent”."), "stands in no cited state"),
        (submit(GOOD, note="long " * 4000), "longer than 16000"),
        (submit(*MANY, "log:0"), "more than 20 states"),
        (Call("submit", '{"note": "'), "Invalid JSON"),
        (Call("submit", {"note": "x"}), "spans: Field required"),
    ],
)
def test_a_fault_can_be_repaired(ask, faulty, complaint):
    evidence = ask(faulty, submit(GOOD, note="Mended."))
    assert complaint in ask.model.requests[1].results[0]
    assert (evidence.note, cited(evidence), evidence.warnings) == ("Mended.", [GOOD], [])


def test_of_a_second_faulty_submission_the_sound_part_is_kept(scripted, bubblewrap):
    memory, model = scripted(in_order(submit(GOOD, "absent:0", note='It offers "urgent".')))
    evidence = memory.query(QUESTION)
    assert len(model.requests) == 2
    assert cited(evidence) == [GOOD]
    assert "urgent" not in evidence.text
    assert len(evidence.warnings) == 2


def test_a_second_submission_with_nothing_sound_is_an_error(ask):
    with pytest.raises(RunbookError, match=r"unusable.*absent"):
        ask(submit("absent:0", note="Trust me."))
    assert len(ask.model.requests) == 2


def test_the_agent_may_find_nothing(ask):
    evidence = ask(submit(note="No run shows this."))
    assert (evidence.text, evidence.spans) == ("No run shows this.", [])


def test_the_limit_on_states_holds_against_an_agent_that_insists(ask):
    assert len(cited(ask(submit(*MANY, "log:0-3")))) == 20
    assert cited(ask(submit(GOOD, "log:0-3", "log:1"), max_states=2)) == [GOOD, "log:1"]


@pytest.mark.parametrize(("budget", "images"), [(8000, 4), (1200, 1), (300, 0), (10, 2)])
def test_the_budget_holds_and_every_cited_state_is_shown(ask, budget, images):
    evidence = ask(submit(*MANY, note="Three runs."), budget=budget, images=images)
    assert len(evidence.text) <= budget * 4
    assert sum(item.type == "image" for item in evidence.items) == (images if budget > 10 else 0)
    assert all(f"## {citation} " in evidence.text for citation in cited(evidence))
    # What does not fit is neither cited nor dropped in silence.
    assert (len(cited(evidence)) == 20) == (budget >= 1200) == (not evidence.warnings)


def test_overlapping_spans_show_each_state_once(ask):
    evidence = ask(submit("log:1", "log:0-3", GOOD, GOOD))
    assert sorted(cited(evidence)) == ["log:0", "log:1", "log:2", "log:3", GOOD]
    assert all(evidence.text.count(f" {citation} ") == 1 for citation in cited(evidence))


def test_a_state_cited_whole_is_not_narrowed_by_citing_its_lines_too(ask):
    for spans in ([GOOD, span(GOOD, "1")], [span(GOOD, "1"), GOOD]):
        assert "'blocker'" in ask(submit(*spans)).text


def test_a_quote_may_cross_the_wrap_of_a_long_line(scripted):
    words = [f"w{number}x" for number in range(300)]
    quote = " ".join(words[100:115])
    memory, _ = scripted(in_order(submit(span("long:0", "1"), note=f'It says "{quote}".')))
    memory.insert(run("long", message(" ".join(words))))
    evidence = memory.query(QUESTION, mode="quick")
    assert quote in evidence.note
    assert quote in evidence.items[1].value.replace("\n↳ ", "")


@pytest.mark.parametrize(("place", "space"), [(0, " "), (250, " "), (250, "\uff0c")], ids=ascii)
def test_a_quote_from_a_thought_is_shown(scripted, place, space):
    words = [f"w{number}x" for number in range(300)]
    quote = space.join(words[place : place + 10])
    memory, _ = scripted(in_order(submit("mused:0", note=f'It thought "{quote}".')))
    memory.insert(run("mused", message("Done.", "assistant", thought=space.join(words))))
    shown = memory.query(QUESTION, mode="quick", budget=150).items[1].value
    assert quote in shown and "Done." in shown
    assert quote in memory.search(f'"{quote}"').hits[0].text
    assert memory.query(QUESTION, mode="quick", budget=45).spans
