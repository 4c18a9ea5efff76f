from functools import partial

import pytest
from PIL import Image

from runbook.bench.records import Case, Item, Plan, Point
from runbook.bench.report.statistics import estimate, percentile, sign_test
from runbook.bench.runner import Controls, Job, Run
from runbook.kit import Kit
from tests.support.browser import chromium
from tests.support.cli import runbook

MARKUP = "<script>document.title='run'</script><img src=x>\x1b[31m"


def make_run(folder, scores, seconds=1.0, workflow="Look.", metric="accuracy", caveats=()):
    Image.new("RGB", (900, 300), "red").save(shot := folder.with_suffix(".png"))
    plan = Plan("toy", "fast", {"memory": {"seconds": seconds}}, metric, caveats=list(caveats))
    plan.references = [Point("theirs", 50, 0.5)]
    call = {"tool": "shell", "arguments": "grep it", "output": MARKUP}
    turn = {"seconds": 1, "input_tokens": 5, "output_tokens": 2, "text": "", "calls": [call]}
    shown = {"evidence": [Item("text", MARKUP), Item("image", str(shot))], "seconds": seconds}
    kit = Kit({"workflows/general.md": workflow.encode()}, "")
    with Run(folder, plan, Controls(), kit) as run:
        jobs = []
        for number, score in enumerate(scores):
            case = Case(f"q{number}", MARKUP, "gold", {"ability": "ab"[number % 2]}, str(shot))
            error = "It broke." if score is None else None
            result = case.result(score=score, error=error, trace={"turns": [turn]}, **shown)
            jobs.append(Job([case], partial(run.record, result)))
        run.execute(jobs)
    return folder


def test_statistics_equal_published_values():
    assert estimate([1] * 81 + [0] * 182)[1:3] == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert estimate([0] * 20)[1:3] == pytest.approx((0, 0.1611), abs=1e-4)
    assert [sign_test(8, 2), sign_test(0, 0), sign_test(3, 3)] == [112 / 1024, 1, 1]
    assert [percentile([4, 1, 3, 2], share) for share in (0.5, 0.95, 1)] == [3, 4, 4]


def test_compare_pairs_only_cases_with_two_scores(tmp_path):
    a = make_run(tmp_path / "a", [0, 0, 0, 1, 1, 1])
    b = make_run(tmp_path / "b", [1, 1, 1, 0, 1, None], seconds=2, workflow="Look twice.")
    printed = runbook("bench", "compare", a, b).stdout
    for line in [
        *("A: fast (a)\t40.0%", "B: fast (b)*\t80.0%", "gained\t3", "lost\t1"),
        *("p (exact sign test)\t0.625", "q3\tlost\t1\t0", "memory.seconds\t1.0\t2"),
        *("-Look.\n+Look twice.", "* fast (b) is not comparable with the leaderboard: 1 of 6"),
    ]:
        assert line in printed
    assert "\x1b" not in printed
    other = make_run(tmp_path / "c", [1], metric="coverage")
    assert "different things" in runbook("bench", "compare", a, other, status=2).stderr
    assert "is not a run" in runbook("bench", "report", tmp_path, status=2).stderr


def test_runs_with_one_caveat_share_its_footnote(tmp_path):
    runs = [make_run(tmp_path / name, [1], caveats=["a subset"]) for name in "ab"]
    footnote = "* Each of fast (a), fast (b) is not comparable with the leaderboard: a subset."
    assert footnote in runbook("bench", "compare", *runs).stdout


def test_the_page_stands_alone_and_shows_stored_text_as_text(tmp_path):
    a = make_run(tmp_path / "a", [1, 1, 1, 0])
    b = make_run(tmp_path / "b", [1, 1, None], seconds=200**0.5, caveats=["a subset"])
    printed = runbook("bench", "report", a, b).stdout
    assert "fast (a)\t+25.00\nfast (b)*\t+25.00\ntogether*\t+37.50" in printed
    (tmp_path / "a.png").unlink()
    with chromium() as browser:
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((a / "report.html").as_uri())
        assert "a subset; 1 of 3 ended in an error" in page.inner_text(".caveat")
        assert page.locator("svg circle").count() == 3
        assert page.locator("script, img").count() == 0
        assert page.inner_text(".score").strip() == "75.0% 30.1–95.4, n=4"
        page.click(".cases > summary")
        case = page.locator(".case").first
        for summary in case.locator("summary").all():
            summary.click()
        assert case.inner_text().count("<script>") == 4
        assert "grep it" in case.inner_text()
        assert [each.bounding_box()["width"] for each in case.locator(".picture").all()] == [
            640
        ] * 2
        page.get_by_label("Hide those").first.check()
        assert page.locator(".cases").first.locator(".case:visible").count() == 1
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
