import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runbook.agents.kit_sample import LOG
from runbook.cli.demo import SAMPLE
from runbook.formats.lme_v2 import convert
from runbook.search.analysis import describe
from runbook.search.nodes import ICON_MARK
from runbook.search.schema import INDEX_VERSION
from runbook.search.views import views
from tests.support.lme_data import read_lines
from tests.support.pages import page, tool


def views_of(*states):
    return list(views([state.model_dump(mode="json", exclude_defaults=True) for state in states]))


def outline(*lines):
    return views_of(page("Shop", *lines))[0].lines()


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["generic ''", " button 'Save', clickable, visible", "  StaticText 'Save'"],
            "button 'Save'",
        ),
        (["button 'Save'", "button 'Delete', disabled=True"], "button 'Save', 'Delete' (disabled)"),
        (
            ["combobox 'Size' value='M'", " option 'S'", " option 'M', selected=True"],
            "combobox 'Size' value='M': option 'S', 'M' (selected)",
        ),
        (["checkbox 'Gift', checked='false'"], "checkbox 'Gift' (unchecked)"),
        (["StaticText 'Name'", "textbox 'Name', required"], None),
        (["textbox '\\uf1dd Caller'"], f"textbox 'Caller' ({ICON_MARK})"),
        (["row ''", " columnheader 'Id'", " columnheader 'Due'"], "columns: 'Id' | 'Due'"),
        (["row ''", " cell '7'", " cell ''", " cell 'May'"], "row: 7 |  | May"),
        (["link \"Ann's page\", url='http://shop.example/ann'"], "link 'Ann's page'"),
    ],
)
def test_a_region_is_one_line_without_ids_or_echoes(lines, expected):
    assert outline(*lines) == [expected or "textbox 'Name' (required)"]


def test_a_long_list_keeps_every_option_in_order():
    names = [f"Country {n}" for n in range(400)]
    text = "".join(outline("combobox 'Country'", *(f" option '{name}'" for name in names)))
    places = [text.index(f"'{name}'") for name in names]
    assert places == sorted(places)


def test_a_transition_names_its_element_and_what_came_and_went():
    same = ["heading 'Orders'", "textbox 'Filter'", "button 'Export'"]
    before = page("Orders", *same, "StaticText 'Nothing was exported'")
    after = page("Orders", *same, "alert ''", " StaticText 'Exported'", action="click('3')")
    view = views_of(before, after)[1]
    assert view.step.action == "click button 'Export'"
    assert [view.lines()[number] for number in view.appeared] == ["alert: Exported"]
    assert view.gone == ["Nothing was exported"]


def test_visits_to_other_records_are_one_page():
    pages = [page(f"Order {n}", url=f"http://shop.example/orders/{n}?tab={n}") for n in (7, 812)]
    first, second, other = (view.step.page for view in views_of(*pages, page("Cart")))
    assert first == second != other


def test_the_main_frame_gives_the_title():
    fields = [f"  textbox 'Field {n}'" for n in range(9)]
    window = page("Portal", "button 'Menu'", "Iframe ''", " RootWebArea 'New incident'", *fields)
    assert views_of(window)[0].step.title == "New incident"


ROLES = ["row", "cell", "list", "listitem", "main", "combobox", "option", "generic", "StaticText"]
NODES = st.builds("{} {!r}".format, st.sampled_from(ROLES), st.text("ab' \\", max_size=4))
LINES = st.builds(lambda depth, node: " " * depth + node, st.integers(0, 6), NODES | st.text())


@given(st.lists(LINES, max_size=30))
def test_any_text_has_a_view(lines):
    (view,) = views_of(page("Shop", *lines, "heading 'The end'"))
    assert "heading 'The end'" in "\n".join(view.lines())
    assert " fend" in describe(view)[1]


def test_a_tree_of_any_depth_keeps_its_leaf():
    lines = [" " * depth + f"group 'Level {depth}'" for depth in range(3000)]
    assert "Level 2999" in "".join(outline(*lines))


def test_the_index_version_rises_with_any_change_to_what_is_indexed():
    """Rows are deleted by working their terms out again, so an old index cannot be kept."""
    runs = [convert(run, SAMPLE) for run in read_lines(SAMPLE / "trajectories.jsonl")]
    digest = hashlib.sha256()
    for view in (view for run in [*runs, LOG] for view in views_of(*run.states)):
        facts, terms = describe(view)
        digest.update(repr((view.lines(), facts, sorted(terms.split()))).encode())
    assert (INDEX_VERSION, digest.hexdigest()[:12]) == (11, "3c609313ed38")


def test_a_long_line_that_went_is_marked_as_cut():
    stays = ["heading 'Terms'", "button 'Close'"]
    _, after = views_of(page("A", *stays, f"link '{'word ' * 40}'"), page("A", *stays))
    assert [line[-1] for line in after.gone] == ["…"]


@pytest.mark.parametrize(
    "error", ["ERROR: not a valid requirement", "django.core.exceptions.ImproperlyConfigured: no"]
)
def test_a_failure_is_named_by_its_own_error(error):
    output = f"AttributeError: at start-up\n{error}\n  note: This error is not pip's"
    (view,) = views_of(tool("run", "make", output, error=True))
    assert view.step.error == error
