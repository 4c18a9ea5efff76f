import json

import msgspec
import pytest

from runbook.bench.ama import scoring
from runbook.bench.ama.data import Episode
from runbook.bench.ama.official import validate
from runbook.errors import RunbookError


@pytest.mark.parametrize(
    ("reply", "answers", "first_lines"),
    [
        ("Answer[1]: up\nthen down", ["up\nthen down"], ["up"]),
        ("<think>Answer[1]: left?</think>\nAnswer[1]:\nright ", ["right"], ["right"]),
        ("So.\n###Answer: 4\nbecause", ["4\nbecause"], ["4"]),
        ("just\nthis", ["just\nthis"], ["just\nthis"]),
        ("Answer[1]: a\nb\nAnswer[2]: c", ["a\nb", "c"], ["a", "c"]),
    ],
)
def test_answers(reply, answers, first_lines):
    assert scoring.parse_answers(reply, len(answers)) == answers
    assert scoring.parse_answers(reply, len(answers), first_line=True) == first_lines


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [("YES", True), ("Yes, or rather no.", False), ("<think>no</think>Nothing known", None)],
)
def test_the_last_whole_word_is_the_verdict(reply, verdict):
    assert scoring.verdict(reply) is verdict


def test_f1_is_over_multisets_without_articles_or_punctuation():
    assert scoring.token_f1("The key, key; door", "a key-ring") == pytest.approx(0.4)
    assert (scoring.token_f1("the", "a"), scoring.token_f1("", "key")) == (1, 0)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda rows: None, None),
        (lambda rows: rows.pop(), "lacks 1 of the 2 episodes"),
        (lambda rows: rows.append(rows[0]), "comes twice"),
        (lambda rows: rows[0].update(episode_id=1), "not a string"),
        (lambda rows: rows[0].update(episode_id="7"), "not in the data"),
        (lambda rows: rows[0]["answer_list"].pop(), "different lengths"),
        (lambda rows: rows[0]["question_uuid_list"].reverse(), "other questions"),
        (lambda rows: rows[1].update(llm_as_judge_score_list=[1, 0]), "not true or false"),
    ],
)
def test_a_submission_is_validated(episodes, tmp_path, change, fault):
    rows = [
        {
            "episode_id": str(episode["episode_id"]),
            "question_uuid_list": [pair["question_uuid"] for pair in episode["qa_pairs"]],
            "answer_list": ["x" for _ in episode["qa_pairs"]],
            "llm_as_judge_score_list": [False for _ in episode["qa_pairs"]],
        }
        for episode in episodes
    ]
    change(rows)
    (file := tmp_path / "submission.jsonl").write_text("\n".join(map(json.dumps, rows)))
    episodes = msgspec.convert(episodes, list[Episode])
    if not fault:
        assert validate(file, episodes) == 6
        return
    with pytest.raises(RunbookError, match=fault):
        validate(file, episodes)
