"""`runbook ui` in a process of its own, through HTTP and through Chromium."""

import json
import os
import re
import socket
from datetime import datetime, timedelta
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from runbook import Memory, State, Trajectory
from runbook.agents.trace import Call as Called
from runbook.agents.trace import Trace, Turn
from runbook.cli.demo import SAMPLE
from runbook.formats.tool_calls import tool_state
from runbook.ingest import ingest
from tests.support.browser import chromium, viewer, watched_page
from tests.support.cli import runbook
from tests.support.scripted_model import Call, ScriptedModel

PRIORITIES = "Which priorities can I choose from when I create a new ticket?"
HOSTILE = """</pre><img src=x onerror=alert(1)><script>alert(2)</script>"'&amp;#?/../(["""
TRACE = Trace(
    f"Why? {HOSTILE}",
    "agent",
    seconds=4,
    timings={"model": 3.5},
    setup={"model": HOSTILE},
    first_message=HOSTILE,
    turns=[
        Turn(
            2.5, 1200, 30, 1000, HOSTILE, [Called("shell", '{"command": "ls -l"}', HOSTILE, 0.02)]
        ),
        Turn(1, 1500, 70, calls=[Called("submit", "{broken")]),
    ],
    note=HOSTILE,
    spans=[{"trajectory_id": HOSTILE, "start_state_index": 1, "end_state_index": 1}],
)
expect.set_options(timeout=20_000)


def fill_store(folder):
    with Memory(folder, "demo") as memory:
        ingest(memory.scope, [SAMPLE / "trajectories.jsonl"])
    with Memory(folder, HOSTILE) as memory:
        text = f"walrus {HOSTILE} \x1b[31m \u202e"
        states = [
            State(url="javascript:alert(3)", observation=f"RootWebArea '{text}'", thought=text),
            State(kind="tool_result", tool=text, action=text, observation=text, error=True),
        ]
        fields = dict.fromkeys(["id", "goal", "project", "source", "outcome", "parent"], HOSTILE)
        memory.insert(Trajectory(**fields, states=states))
        memory.traces.save(TRACE)
    with Memory(folder, "coding") as memory, memory.scope.transaction():
        for n in range(120):
            fields = {"project": f"acme/p{n % 3}", "outcome": "failure" if n % 10 == 0 else None}
            started = (datetime(2026, 1, 1, 12) + timedelta(days=n)).astimezone()
            memory.scope.put(Trajectory(id=f"r{n}", goal=f"Task {n}", started=started, **fields))
        edit = {"file_path": "/src/cart.py", "old_string": "total = 0", "new_string": "total = 1"}
        states = [
            tool_state("Bash", {"command": "pytest"}, "KeyError: 'cart'", failed=True),
            tool_state("Edit", edit, "Updated.", thought="The total starts wrong."),
            tool_state("Bash", {"command": "cat big"}, "a long line\n" * 9000 + "the end"),
            *(State(kind="message", role="user", observation=f"Message {n}") for n in range(250)),
        ]
        memory.scope.put(Trajectory(id="fix", goal="Fix the cart", states=states))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewer") / "store"
    fill_store(folder)
    return folder


@pytest.fixture(scope="module")
def address(store):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUNBOOK_CONFIG", os.devnull)
        patch.delenv("RUNBOOK_MODEL", raising=False)
        with viewer("--store", store, "--scope", "demo") as address:
            yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, address):
    with watched_page(browser, address) as page:
        yield page


def visit(page, view, **fields):
    page.goto(f"{page.url.partition('#')[0]}#/{view}?{urlencode(fields)}")


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def held_draw(page, act):
    """Holds back the first request of the view that the act leads to."""
    held = []
    page.route("**/api/store?", lambda route: route.continue_() if held else held.append(route))
    act()
    while not held:
        page.wait_for_timeout(10)
    return held[0]


def fetch(address, path="", body=None, **headers):
    """Sends the path as it is, with no dots resolved."""
    url = urlsplit(address)
    connection = HTTPConnection(url.netloc, timeout=30)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(
        "POST" if body else "GET",
        path if path.startswith("/") else url.path + path,
        body and json.dumps(body),
        {"Content-Type": "application/json", **headers},
    )
    with connection.getresponse() as response:
        response.text = response.read().decode(errors="replace")
    connection.close()
    return response


def test_evidence_leads_to_its_step_and_back(page, address):
    ask(page, PRIORITIES)
    first = page.locator(".item").first
    expect(first).to_contain_text("'blocker', 'critical'")
    expect(first.locator("img").first).not_to_have_js_property("naturalWidth", 0)
    first.locator(".shot").first.click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    asked = fetch(address, "api/traces?scope=demo").text

    link = first.locator(".heading a").first
    id, step = link.inner_text().split(":")
    link.click()
    expect(page.locator(".bar h2")).to_contain_text(f"Step {step} · New Ticket")
    assert f"id={id}&step={step}" in page.url
    page.go_back()
    expect(first).to_contain_text("'blocker', 'critical'")
    assert fetch(address, "api/traces?scope=demo").text == asked

    page.reload()
    page.get_by_role("link", name="trace", exact=True).click()
    expect(page.locator("h1")).to_have_text(PRIORITIES)


def test_a_question_takes_an_image_a_budget_and_filters(page):
    page.get_by_label("Image").set_input_files(SAMPLE / "screenshots/edit-locked-page/1.webp")
    page.get_by_label("Budget").fill("300")
    page.get_by_label("Screenshots").fill("0")
    page.get_by_text("Filters").click()
    page.get_by_label("Outcome").select_option("failure")
    ask(page, "What is on this page?")
    expect(page.locator(".chip").first).to_contain_text("edit-locked-page")
    assert int(re.search(r"([\d,]+) tokens", page.inner_text(".facts"))[1]) <= 300
    expect(page.locator(".item img")).to_have_count(0)
    page.get_by_role("link", name="trace", exact=True).click()
    expect(page.locator("main")).to_contain_text("with an image")

    page.go_back()
    page.get_by_label("Image").set_input_files(SAMPLE / "questions.json")
    ask(page, "And on this?")
    expect(page.get_by_role("alert")).to_contain_text("not an image")


def test_a_refusal_may_come_before_its_view_is_drawn(page):
    expect(page.get_by_label("Question")).to_be_visible()
    with page.expect_request_finished(lambda request: "/api/query" in request.url):
        held = held_draw(page, lambda: ask(page, " "))
    page.evaluate("new Promise(requestIdleCallback)")
    held.continue_()
    expect(page.get_by_role("alert")).to_contain_text("question is empty")


def test_a_view_that_was_left_does_not_change_the_scope_shown(page):
    expect(page.get_by_label("Question")).to_be_visible()
    held = held_draw(page, lambda: visit(page, "traces", scope="coding"))
    visit(page, "trajectories", scope="demo")
    expect(page.locator(".facts")).to_have_text("11 trajectories")
    with page.expect_request_finished(lambda request: request == held.request):
        held.continue_()
    page.evaluate("new Promise(requestIdleCallback)")
    expect(page.get_by_label("Scope")).to_have_value("demo")


def test_stepping_through_a_web_run(page):
    visit(page, "trajectory", scope="demo", id="complete-milestone", step=3)
    expect(page.locator(".step")).to_contain_text("Went from Milestone 2.4")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".added").first).to_have_text("+ checkbox 'Completed:' (checked)")
    expect(page.locator(".removed").first).to_have_text("- checkbox 'Completed:' (unchecked)")
    expect(page.locator(".step")).to_contain_text("click checkbox 'Completed:'")
    expect(page.locator(".thought")).to_contain_text("Choose where its open tickets go.")
    expect(page.get_by_alt_text("screenshot of step 4")).not_to_have_js_property("naturalWidth", 0)
    for key, step in [("End", 6), ("j", 6), ("k", 5), ("Home", 0)]:
        page.keyboard.press(key)
        expect(page.locator(".bar h2")).to_contain_text(f"Step {step}")
    page.go_back()
    expect(page.locator(".bar h2")).to_contain_text("Step 5")


def test_stepping_through_a_long_coding_log(page):
    visit(page, "trajectory", scope="coding", id="fix")
    expect(page.get_by_role("alert")).to_have_text("Failed: KeyError: 'cart'")
    page.get_by_label("Next step").click()
    expect(page.locator(".removed")).to_have_text("-total = 0")
    expect(page.locator(".added")).to_have_text("+total = 1")
    page.keyboard.press("Enter")
    with page.expect_popup() as whole:
        page.get_by_text("Cut here").click()
    expect(whole.value.locator("body")).to_contain_text("the end")
    page.get_by_text("53 later steps").click()
    expect(page.locator(".step")).to_contain_text("Message 197")
    visit(page, "trajectory", scope="coding", id="r1")
    expect(page.locator("main")).to_contain_text("It has no steps.")


def test_the_list_is_paged_and_filtered(page):
    page.get_by_role("link", name="Trajectories").click()
    expect(page.locator(".facts")).to_have_text("11 trajectories")
    page.get_by_label("Scope").select_option("coding")
    ids = page.locator("td .id")
    expect(ids).to_have_text([f"r{n}" for n in range(119, 69, -1)])
    page.get_by_text("Next").click()
    expect(ids.first).to_have_text("r69")
    page.get_by_label("Project").select_option("acme/p1")
    expect(page.locator(".facts")).to_have_text("40 trajectories")
    page.get_by_label("Outcome").select_option("failure")
    expect(ids).to_have_text(["r100", "r70", "r40", "r10"])
    page.get_by_label("Through").fill("2026-03-12")
    page.get_by_label("Goal or id").fill("task 7")
    page.keyboard.press("Enter")
    expect(ids).to_have_text(["r70"])
    page.go_back()
    expect(ids).to_have_count(4)


def test_the_list_follows_other_writers(store, address):
    def goals():
        rows = json.loads(fetch(address, "api/trajectories?scope=live").text)["rows"]
        return sorted(row["goal"] for row in rows)

    with Memory(store, "live") as memory:
        for id, goal, expected in [
            ("a", "1", ["1"]),
            ("b", "2", ["1", "2"]),
            ("a", "3", ["2", "3"]),
        ]:
            memory.insert(Trajectory(id=id, goal=goal))
            assert goals() == expected
        memory.forget("b")
        assert goals() == ["3"]
        memory.forget_scope()
        memory.insert(Trajectory(id="c", goal="4"))
        assert goals() == ["4"]


def test_a_trace_reads_turn_by_turn(page):
    visit(page, "traces", scope=HOSTILE)
    expect(page.locator("tr", has_text="Why?")).to_contain_text("2,800")
    page.get_by_role("link", name="Why?").click()
    first, second = page.locator(".turn").nth(0), page.locator(".turn").nth(1)
    for text in ("2.5 s", "1,200 tokens in (1,000 cached)", "30 out", "ls -l", "20 ms", HOSTILE):
        expect(first).to_contain_text(text)
    expect(second).to_contain_text("{broken")
    page.locator(".chip a").click()
    expect(page.locator(".bar h2")).to_contain_text("Step 1")


def test_stored_text_stays_text(page):
    for view, fields, part in [
        ("ask", {"question": f"walrus {HOSTILE}"}, ".item"),
        ("trajectories", {}, "td.wide"),
        ("trajectory", {"id": HOSTILE}, ".thought"),
        ("trace", {"id": TRACE.id}, ".turn"),
        ("trajectory", {"id": HOSTILE, "step": 1}, ".problem"),
    ]:
        visit(page, view, scope=HOSTILE, **fields)
        expect(page.locator(part).first).to_contain_text(HOSTILE)
        expect(page.locator("main img, main script, main a[href]:not([href^='#/'])")).to_have_count(
            0
        )
    expect(page.locator(".step")).to_contain_text(r"\u001b[31m \u202e")


def test_light_and_dark(page):
    brightness = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        brightness[scheme] = int(re.search(r"\d+", colour)[0])
    assert brightness["dark"] < 50 < 200 < brightness["light"]


def test_a_link_never_calls_a_model_by_itself(browser, store):
    span = {"trajectory_id": "report-defect", "start_state_index": 1, "end_state_index": 1}
    with (
        ScriptedModel(lambda _: Call("submit", {"note": "Five.", "spans": [span]})) as model,
        viewer("--store", store, "--model", "m", "--base-url", model.base_url) as address,
        watched_page(browser, address) as page,
    ):
        visit(page, "ask", scope="demo", question=PRIORITIES, mode="quick")
        expect(page.locator(".empty")).to_contain_text("press Ask")
        assert model.requests == []
        page.get_by_role("button", name="Ask").click()
        expect(page.locator(".note")).to_have_text("Five.")
        page.get_by_role("link", name="trace", exact=True).click()
        expect(page.locator(".turn")).to_contain_text("submit")


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", {}),
        ("/api/store", {}),
        ("/wrong/api/store", {}),
        ("/%C3%A9/", {}),
        ("api/store", {"Host": "other.example"}),
        ("api/store", {"Host": "localhost.other.example"}),
        ("api/store", {"Origin": "http://127.0.0.1:1"}),
        ("api/store", {"Origin": "null"}),
        ("api/store", {"Sec_Fetch_Site": "cross-site"}),
        ("api/store", {"Sec_Fetch_Site": "same-site"}),
    ],
)
def test_strangers_are_refused(address, path, headers):
    response = fetch(address, path, **headers)
    assert response.status == 403 and urlsplit(address).path[1:-1] not in response.text


def test_another_page_cannot_ask_even_with_the_token(browser, address):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n")

    with HTTPServer(("127.0.0.1", 0), Blank) as other, browser.new_context() as context:
        Thread(target=other.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        with page.expect_response(f"{address}api/query") as reply:
            page.set_content(f"<form method=post action='{address}api/query'><button>")
            page.click("button")
        assert reply.value.status == 403
        context.close()
        other.shutdown()


def test_it_listens_on_loopback_with_a_strict_policy(address):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{22}/", address)
    response = fetch(address, Host="localhost:9")
    policy = response.headers["Content-Security-Policy"]
    assert response.status == 200 and "default-src 'none'" in policy and "unsafe" not in policy


def test_only_the_stores_images_are_served(store, address):
    name = Path(Memory(store, "demo").get("report-defect").states[0].images[0]).name
    assert fetch(address, f"images/{name}").headers["Content-Type"] == "image/webp"
    for path in ["images/..", "images/../runbook.db", "images/..%2Frunbook.db", "../app.py"]:
        assert fetch(address, path).status == 404


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("api/step?scope=demo&id=nope", None, "no trajectory 'nope'"),
        ("api/step?scope=demo&id=report-defect&step=99", None, "has 6 steps"),
        ("api/step?scope=demo&id=report-defect&step=-1", None, "`step` is wrong"),
        ("api/trajectories?scope=nope", None, "nothing in scope 'nope'"),
        ("api/trajectories?scope=demo&since=soon", None, "ISO date"),
        ("api/trace?scope=demo&id=../x", None, "no trace"),
        ("api/query", {"scope": "demo", "question": " "}, "question is empty"),
        ("api/query", {"scope": "demo", "question": "a", "mode": "quick"}, "needs a model"),
        ("api/query", {"scope": "demo", "question": "a", "image": "a"}, "`image` is wrong"),
    ],
)
def test_bad_input_is_one_sentence(address, path, body, words):
    response = fetch(address, path, body)
    assert response.status in (400, 422) and words in response.text and "\n" not in response.text


def test_it_says_why_it_cannot_start(store, tmp_path):
    assert "no store" in runbook("ui", "--store", tmp_path, status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = runbook("ui", "--store", store, "--port", taken.getsockname()[1], status=1)
    assert (done.stdout, "is in use" in done.stderr) == ("", True)
