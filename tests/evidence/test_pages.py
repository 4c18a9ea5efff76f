import json

import pytest
from PIL import Image

from benchmarks import coverage
from runbook import Memory
from runbook.cli.demo import SAMPLE
from runbook.evidence.excerpts import Excerpt
from tests.support.agents import store  # noqa: F401
from tests.support.cli import runbook
from tests.support.pages import cited, page, run

EXAMPLES = json.loads((SAMPLE / "questions.json").read_bytes())
TOOLBAR = ["heading 'Orders'", "button 'Export'", "button 'Print'", "textbox 'Filter'"]


def test_the_demo_shows_what_each_question_needs(tmp_path):
    answers = runbook("demo", "--store", tmp_path / "store").stdout.split("\nQ (")[1:]
    for example, answer in zip(EXAMPLES, answers, strict=True):
        assert [text for text in example["expect"] if text not in answer] == []


def test_many_visits_to_one_page_leave_room_for_the_other_side(holding):
    orders = [run(f"visit-{n}", page("Orders", *TOOLBAR)) for n in range(40)]
    invoices = run("other", page("Invoices", "heading 'Invoices'", "button 'Archive'"))
    memory = holding(*orders, invoices)
    evidence = memory.query("Which buttons has Orders that Invoices lacks?", budget=150)
    assert "button 'Export', 'Print'" in evidence.text and "button 'Archive'" in evidence.text
    assert len(cited(evidence)) == 2


def test_a_gap_counts_only_the_lines_that_the_other_state_has(holding):
    form = ["form 'Filter'", " textbox 'Customer'", " textbox 'Region'"]
    menu = ["navigation ''", " heading 'Tools'", " link 'Cache'"]
    opened = page("Invoices", *menu, *form, "heading 'Invoices'")
    memory = holding(run("a", page("Orders", *form, "heading 'Orders'")), run("b", opened))
    with memory.haystack() as haystack:
        first, second = Excerpt.of(haystack, 0), Excerpt.of(haystack, 1)
        elsewhere = {text: first.citation for _, text in first.view.blocks}
        shared = len(set(first.lines) & set(second.lines))
        assert second.body(elsewhere) == [f"… {len(second.lines)} lines, {shared} as in a:0"]


def test_a_menu_that_was_opened_once_stands_beside_the_usual_page(holding):
    usual = page("Orders", *TOOLBAR)
    menu = ["menu ''", " menuitem 'CSV'", " menuitem 'XML'"]
    opened = run("rare", usual, page("Orders", *TOOLBAR, *menu, action="click('2')"))
    memory = holding(*(run(f"visit-{n}", usual) for n in range(40)), opened)
    text = memory.query("Which formats does Export offer for orders?", budget=150).text
    assert "after: click button 'Export'" in text and "+ menu: menuitem 'CSV', 'XML'" in text


def test_a_procedure_has_named_steps_and_a_failed_one_is_a_warning(holding):
    states = [page("Orders", *TOOLBAR), page("Download", "heading 'Ready'", action="click('2')")]
    memory = holding(
        run("good", *states, goal="Export the orders.", outcome="success"),
        run("bad", *states, goal="Export the orders.", outcome="failure"),
    )
    text = memory.query("How do I export the orders?").text
    assert "## run good · succeeded" in text and "## run bad · FAILED" in text
    assert "1. click button 'Export' → Download" in text


def test_lines_that_are_left_out_are_counted(holding):
    filler = [f"heading 'Part {n} of the terms of sale'" for n in range(200)]
    memory = holding(run("long", page("Terms", *filler, "button 'Accept'")))
    lines = memory.query("Where is Accept?", budget=100).text.split("\n")[1:]
    counts = [int(line.split()[1]) if line.startswith("…") else 1 for line in lines]
    assert sum(counts) == 201 > len(lines)


def test_a_cropped_screenshot_finds_its_page(store, tmp_path):  # noqa: F811
    with Image.open(SAMPLE / "screenshots/add-to-group/4.webp") as shot:
        box = (shot.width // 20, 0, shot.width, shot.height * 19 // 20)
        shot.crop(box).resize((900, 600)).convert("RGB").save(tmp_path / "asked.jpg")
    with Memory(store) as memory:
        evidence = memory.query("Why does this not work?", tmp_path / "asked.jpg", images=1)
    assert "Permissions" in evidence.text.partition("\n")[0]
    assert "looks like the question's screenshot" in evidence.text
    assert [item.type for item in evidence.items].count("image") == 1


@pytest.mark.parametrize("part", ["tuning", "held-out"])
def test_coverage_of_the_shared_questions(web, part, tmp_path):
    questions = coverage.read_lines(coverage.WEB / "questions.jsonl")
    chosen = [question for question in questions if coverage.part_of(question) == part]
    for budget, least in {8000: 85, 2000: 65}.items():
        last_line = coverage.score(web, chosen, budget, tmp_path).splitlines()[-1]
        assert float(last_line.split()[-1].rstrip("%")) >= least


@pytest.fixture(scope="module")
def web(shared, tmp_path_factory):
    return coverage.ingest_by_domain(tmp_path_factory.mktemp("web") / "store")
