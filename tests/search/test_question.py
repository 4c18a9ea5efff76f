from itertools import product

import pytest

from runbook.search.question import parse
from runbook.search.steps import parse_steps
from runbook.search.terms import terms


def test_the_preamble_and_the_answer_format_are_not_the_question():
    question = parse(
        "I am using our garden shop. Which couriers does the checkout offer?\n\n"
        "Put your final answer in \\boxed{}, separated by commas."
    )
    assert question.setting == {"garden", "shop"}
    assert question.weights["courier"] > 5 * question.weights["garden"]
    assert not terms("boxed commas") & question.weights.keys()


@pytest.mark.parametrize(
    ("asked", "stored"),
    [
        ("user name", "getUserName"),
        ("max_size", "MAX_SIZE"),
        ("cafe", "Café"),
        ("orders", "Order"),
        ("注文", "新しい注文を作成"),
    ],
)
def test_words_meet_their_other_forms(asked, stored):
    assert terms(asked) and terms(asked) <= terms(stored)


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("What happened at step 7?", [(7, 7)]),
        ("In turns 3-5 and 9, what moved?", [(3, 5), (9, 9)]),
        ("Between step 2 and step 8, what was taken?", [(2, 8)]),
        ("What were the last 3 actions?", [(-3, -1)]),
        ("Steps 10..14, or from step 20 up to step 24?", [(10, 14), (20, 24)]),
        ("Step twelve, step 1,200 and the last three turns", [(12, 12), (1200, 1200), (-3, -1)]),
        ("The 12th step and the second-to-last action", [(11, 12), (-2, -2)]),
        ("5 steps before step 50, and the first 5 turns after step 70", [(45, 50), (70, 75)]),
        ("Is version 3.5 installed?", []),
    ],
)
def test_named_steps(text, spans):
    assert parse_steps(text).spans == spans


def test_before_favours_the_earlier_side():
    emphasis = parse_steps("What did it hold before step 10?").emphasis(20)
    assert emphasis.argmax() == 10
    assert emphasis[5] > emphasis[15]


@pytest.mark.parametrize(
    ("text", "is_about_now"),
    [
        ("Where does the user live?", True),
        ("When I commute, which line do I take?", True),
        ("What was my most recent job?", True),
        ("Where did I live last?", True),
        ("Where did I live in 2019?", False),
        ("When did we meet?", False),
        ("What is a heron?", False),
    ],
)
def test_questions_that_want_the_latest_statement(text, is_about_now):
    assert parse(text).is_about_now == is_about_now


def test_a_reports_title_outweighs_its_body():
    weights = parse("Uploads crash\nIt began on Tuesday.\nThe disk is not full.").weights
    assert weights["upload"] > 2 * weights["disk"]


def test_the_longest_question_is_parsed_though_it_is_one_sentence():
    words = map("".join, product("bcdfghjklm", repeat=5))
    assert "bbbbb" in parse(" ".join(words)).weights
