import pytest

from runbook.bench.lme_v2.coverage import gaps
from runbook.bench.lme_v2.data import Label
from runbook.bench.lme_v2.experiment import FRONTIERS
from runbook.bench.lme_v2.scoring import Rule, is_unknown, parse_answer
from runbook.bench.recall import Recalled
from runbook.bench.records import Item, Point
from runbook.bench.report.statistics import lafs, lafs_gain
from tests.support.lme_data import read_lines


def test_every_verdict_of_the_official_scorer(shared):
    cases = read_lines(shared / "data/lme-v2/scoring_cases.jsonl")
    assert len(cases) == 400
    for case in cases:
        answer = parse_answer(case["response"])
        is_right = Rule.parse(case["eval_function"]).matches(answer, case["answer"])
        assert (answer, is_unknown(answer), is_right) == (
            case["parsed"],
            case["is_unknown"],
            case["correct"],
        ), case


def test_every_official_lafs_gain(shared):
    cases = read_lines(shared / "data/lme-v2/lafs_cases.jsonl")
    gains = [
        lafs_gain(FRONTIERS[case["tier"]], [Point("", **point) for point in case["points"]])
        for case in cases
    ]
    assert gains == pytest.approx([case["gain"] for case in cases], abs=1e-6)
    assert [round(lafs(points), 2) for points in FRONTIERS.values()] == [55.76, 51.07]


@pytest.mark.parametrize(
    ("rule", "reply", "gold", "is_right"),
    [
        ("norm_phrase_set_match", r"\boxed{a} or \boxed{\text{X-Ray}; b}", "b, textx ray", True),
        ("norm_phrase_set_match", r"\boxed{Not Class}", "Class", True),
        ("norm_phrase_set_match", r"\boxed{Classes}", "Class", False),
        ("norm_phrase_set_match", r"\boxed{Unknown}", "unknown", False),
        ("norm_phrase_set_match|lower=false", "open", "Open", False),
        ('norm_phrase_set_match_ordered|separators=["->"]', "a, then b", "a -> b", True),
        ("norm_phrase_set_match_ordered", "b, a", "a, b", False),
        ("mc_choice_match", r"\boxed{Option c.}", "C", True),
        ("mc_choice_set_match", r"\boxed{Answers: C and A}", "A, C", True),
    ],
)
def test_rules(rule, reply, gold, is_right):
    assert Rule.parse(rule).matches(parse_answer(reply), gold) is is_right


def test_coverage_needs_the_text_and_a_cited_state_within_the_budget_and_outside_the_note():
    def missing(text, state=2, note="", budget=100):
        span = {"trajectory_id": "run-a", "start_state_index": 1, "end_state_index": state}
        found = Recalled([Item("text", note), Item("text", text)], [span], note)
        return gaps([Label(["Save  Draft"], [("run-a", 2)])], found, budget)

    assert missing("run-a: save draft") == []
    assert missing("run-a: save draft", state=1) == ["a state such as run-a:2"]
    assert missing("save draft") == ["a state such as run-a:2"]
    assert missing("run-a", note="save draft") == ["the text 'Save  Draft'"]
    assert missing("run-a: save draft", budget=3) == ["the text 'Save  Draft'"]
