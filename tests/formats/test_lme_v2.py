import pytest

from runbook.errors import UsageError
from runbook.formats.lme_v2 import convert
from runbook.ingest import ingest
from tests.support.logs import new_scope, png, save, stored, web_run


def test_the_public_shape(tmp_path):
    record = web_run("a", "screenshots/a/0.png") | {"environment": "shop", "start_url": "http://s/"}
    record["states"][1]["last_action_error"] = "Timeout"
    run = convert(record, tmp_path)
    assert (run.id, run.goal, run.outcome, run.source) == ("a", "Buy a", "success", "lme-v2")
    assert run.metadata == {"domain": "web", "environment": "shop", "start_url": "http://s/"}
    first, second = run.states
    assert (first.kind, first.action, first.error) == ("page", None, False)
    assert first.images == [str(tmp_path / "screenshots/a/0.png")]
    assert (second.action, second.thought, second.error) == ("click('7')", "Done.", True)
    assert second.metadata == {"error": "Timeout"}


def test_the_other_shapes_give_the_same_trajectory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    common = {"url": "u", "action": "a"}
    public = common | {"thought": "t", "accessibility_tree": "x", "screenshot": "s.png"}
    official = common | {"thoughts": "t", "text": "x", "screenshot": "s.png"}
    old = common | {"thoughts": "t", "observation": {"text": "x", "screenshot": "s.png"}}
    expected = convert({"id": "7", "goal": "Buy it", "states": [public]}, tmp_path)
    assert convert({"id": 7, "goal": "Buy it", "states": [official]}) == expected
    metadata = {"original_goal": ["Buy", "it"]}
    assert convert({"id": "7", "metadata": metadata, "content": [old]}) == expected


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"states": []}, "`id`"),
        ({"id": "", "states": []}, "`id`"),
        ({"id": "a"}, "`states`"),
        ({"id": "a", "states": [{"url": 3}]}, r"states\[0\].url"),
        ([], "object"),
    ],
)
def test_a_wrong_record_is_explained(record, cause):
    with pytest.raises(UsageError, match=cause):
        convert(record)


def test_the_official_store(tmp_path):
    for id in "ab":
        save(tmp_path / "in" / id / "trajectory.json", web_run(id, "screenshots/0000.png"))
        save(tmp_path / "in" / id / "screenshots/0000.png", png())
    scope = new_scope(tmp_path)
    report = ingest(scope, [tmp_path / "in"])
    assert (report.added, report.failed, report.missing_images) == (2, 0, 0)
    assert [len(run.states[0].images) for run in stored(scope).values()] == [1, 1]


def test_the_shared_corpus(shared, tmp_path):
    scope = new_scope(tmp_path, mask_secrets=False)
    report = ingest(scope, [shared / "data/web/trajectories.jsonl.xz"])
    assert (report.added, report.failed, report.missing_images) == (584, 0, 0)
    assert scope.totals()["states"] == 4239
