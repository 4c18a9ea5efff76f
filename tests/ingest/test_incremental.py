import os
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runbook.ingest import ingest
from runbook.store import Scope, Store
from tests.support import logs
from tests.support.logs import LOGS, jsonl, new_scope, png, save, stored, web_run

LINES = {
    "claude-code": logs.claude_log(),
    "codex": logs.codex_log(),
    "openhands-v0": logs.openhands_v0_log(),
    "openhands-v1": [event | {"id": event["id"] * 16} for event in logs.openhands_v1_log()],
    "openai-chat": logs.chat_log(),
    "lme-v2": [web_run("a"), web_run("b")],
}


def assert_tails_equal_fresh(folder, data, cuts):
    store, file = Store(folder / "store"), folder / "log.jsonl"
    growing = Scope(store, f"growing {cuts}")
    for cut in [*cuts, len(data)]:
        save(file, data[:cut])
        fresh = Scope(store, f"fresh {cuts} {cut}")
        assert ingest(growing, [file]).problems == ingest(fresh, [file]).problems
        assert stored(growing) == stored(fresh)
    assert stored(growing)


@pytest.mark.parametrize("source", LINES)
def test_a_tail_equals_a_fresh_ingest_at_every_line(tmp_path, source):
    data = jsonl(LINES[source])
    for end in accumulate(map(len, data.splitlines(keepends=True))):
        for cut in (end - 9, end - 1, end):
            assert_tails_equal_fresh(tmp_path, data, [cut])


@given(st.data())
def test_a_tail_equals_a_fresh_ingest_for_any_order_and_cuts(tmp_path_factory, data):
    records = LINES[data.draw(st.sampled_from(["claude-code", "codex"]))]
    text = jsonl(records[:4] + data.draw(st.lists(st.sampled_from(records), max_size=20)))
    cuts = data.draw(st.lists(st.integers(0, len(text)), max_size=4, unique=True))
    assert_tails_equal_fresh(tmp_path_factory.mktemp("tail"), text, sorted(cuts))


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_tails_of_the_shared_catalogues(shared, tmp_path, name):
    data = (shared / "data/formats" / name / "record-catalogue.jsonl").read_bytes()
    assert_tails_equal_fresh(tmp_path, data, list(range(0, len(data), len(data) // 25)))


def test_only_the_tail_is_parsed_and_an_unchanged_file_is_not_read(tmp_path):
    scope, first = new_scope(tmp_path), [*logs.claude_log(), {"type": "novel"}]
    file = save(tmp_path / "log.jsonl", first)
    assert ingest(scope, [file]).unknown_records == {"claude-code/novel": 1}
    again = ingest(scope, [file])
    assert (again.unchanged, again.files["unchanged"], again.unknown_records) == (1, 1, {})
    save(file, jsonl([*first, logs.claude("user", "Thanks", 20)]) + b'{"parentUuid": nu')
    grown = ingest(scope, [file])
    assert (grown.replaced, grown.failed, grown.unknown_records) == (1, 0, {})
    assert scope.get(logs.SESSION).states[-1].observation == "Thanks"


def test_a_rewritten_file_is_read_again(tmp_path):
    scope, file = new_scope(tmp_path), save(tmp_path / "log.jsonl", logs.claude_log())
    ingest(scope, [file])
    before = file.stat()
    save(file, logs.claude_log(output="2 failed"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    ingest(scope, [file])
    assert scope.get(logs.SESSION).states[1].observation == "2 failed"
    ingest(scope, [save(file, logs.claude_log()[:3])])
    assert len(scope.get(logs.SESSION).states) == 1


def test_an_old_backup_does_not_cut_a_run_short(tmp_path):
    scope = new_scope(tmp_path)
    files = save(tmp_path / "a.jsonl", logs.claude_log()), tmp_path / "backup.jsonl"
    save(files[1], logs.claude_log()[:5])
    assert ingest(scope, files).left_out[0].reason == "an older copy of a stored run"
    assert len(scope.get(logs.SESSION).states) == 5


def test_screenshots_are_picked_up_when_they_appear(tmp_path):
    scope, file = new_scope(tmp_path), save(tmp_path / "in/a.jsonl", [web_run("a", "shots/0.png")])
    assert [ingest(scope, [file]).missing_images for _ in range(2)] == [1, 1]
    save(tmp_path / "in/shots/0.png", png())
    report = ingest(scope, [file])
    assert (report.missing_images, len(scope.get("a").states[0].images)) == (0, 1)


def test_a_forgotten_run_or_another_masking_setting_is_read_again(tmp_path):
    file = save(tmp_path / "a.jsonl", [web_run("a", tree="DB_PASSWORD=sunflower")])
    ingest(new_scope(tmp_path, mask_secrets=False), [file])
    scope = new_scope(tmp_path)
    assert ingest(scope, [file]).replaced == 1
    assert "sunflower" not in scope.get("a").states[0].observation
    scope.forget(["a"])
    assert ingest(scope, [file]).added == 1


@pytest.mark.parametrize("source", ["openai-chat", "mini-swe-agent", "swe-agent", "openhands-v0"])
def test_runs_without_ids_do_not_overwrite_each_other(tmp_path, source):
    (make, name), scope = LOGS[source], new_scope(tmp_path)
    outputs = ["1 failed", "2 failed", "3 failed"]
    for output in outputs:
        assert ingest(scope, [save(tmp_path / name, make(output=output))]).added == 1
    assert ingest(scope, [save(tmp_path / "copy" / name, make(output="2 failed"))]).unchanged == 1
    assert [run.states[1].observation for run in stored(scope).values()] == outputs


def test_one_id_in_two_files_is_two_runs_and_a_changed_file_is_one(tmp_path):
    scope = new_scope(tmp_path)
    files = [save(tmp_path / f"{n}.json", logs.atif_log(output=n)) for n in "ab"]
    assert ingest(scope, files).added == 2
    assert ingest(scope, [save(files[0], logs.atif_log(output="c"))]).replaced == 1
    assert [run.states[1].observation for run in stored(scope).values()] == ["c", "b"]


def test_marks_hold_no_text_of_the_log(tmp_path):
    scope = new_scope(tmp_path)
    ingest(scope, [save(tmp_path / "log.jsonl", jsonl(logs.codex_log()) + b"{cart\n")])
    (mark,) = scope.marks("file").values()
    assert mark["checkpoint"]
    assert not any(word in str(mark) for word in ("cart", "pytest", "It fails"))


def test_a_file_is_read_again_after_another_gave_its_run_a_new_goal(tmp_path):
    scope = new_scope(tmp_path)
    first = save(tmp_path / "first.jsonl", [web_run("a")])
    second = save(tmp_path / "second.jsonl", [web_run("a") | {"goal": "Sell a"}])
    for file, goal in ((first, "Buy a"), (second, "Sell a"), (first, "Buy a")):
        ingest(scope, [file])
        assert scope.get("a").goal == goal
