"""Record the demo sample: play runs.toml against Trac in Chromium."""

import json
import shutil
import sys
import tomllib
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NotRequired, TypedDict

from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright
from tracker import serve
from tree import read_tree

HERE = Path(__file__).resolve().parent
DEMO = HERE.parents[1] / "controller" / "runbook" / "demo"
HOST = "tracker.example"

Record = dict[str, Any]


class Step(TypedDict):
    """A click on the element that `on` selects, unless there is text to `fill` or `select`."""

    thought: str
    on: str
    fill: NotRequired[str]
    select: NotRequired[str]


class Run(TypedDict):
    id: str
    account: str
    goal: str
    steps: list[Step]
    outcome: str
    ends_with: str
    last_thought: str


def act(page: Page, step: Step, tree: str) -> str:
    """Take the step and return it as a BrowserGym call."""
    element = page.locator(step["on"])
    bid = element.get_attribute("bid")
    if f"[{bid}] " not in tree:
        sys.exit(f"{step['on']} is not in the accessibility tree of {page.url}.")
    if "fill" in step:
        element.fill(step["fill"])
        return f"fill({bid!r}, {step['fill']!r})"
    if "select" in step:
        element.select_option(label=step["select"])
        return f"select_option({bid!r}, {step['select']!r})"
    element.click()
    return f"click({bid!r})"


def observe(page: Page, screenshot: Path) -> str:
    """Save a screenshot of the settled page and return its tree."""
    page.wait_for_load_state("networkidle")
    screenshot.parent.mkdir(parents=True, exist_ok=True)
    Image.open(BytesIO(page.screenshot())).save(screenshot, quality=45, method=6)
    return read_tree(page)


def play(browser: Browser, run: Run, folder: Path) -> Record:
    states: list[Record] = []
    with browser.new_context(
        viewport={"width": 1280, "height": 720},
        locale="en-US",
        extra_http_headers={"X-Account": run["account"]},
    ) as context:
        page = context.new_page()
        page.goto(f"http://{HOST}/")
        action = None
        for index, step in enumerate([*run["steps"], None]):
            screenshot = f"screenshots/{run['id']}/{index}.webp"
            tree = observe(page, folder / screenshot)
            states.append(
                {
                    "state_index": index,
                    "step": index,
                    "url": page.url,
                    "action": action,
                    "thought": step["thought"] if step else run["last_thought"],
                    "accessibility_tree": tree,
                    "screenshot": screenshot,
                }
            )
            if step:
                action = act(page, step, tree)
    if run["ends_with"] not in tree:
        sys.exit(f"{run['id']} did not end with {run['ends_with']!r}:\n{tree}")
    return {
        "id": run["id"],
        "domain": "web",
        "environment": "trac",
        "goal": run["goal"],
        "outcome": run["outcome"],
        "start_url": states[0]["url"],
        "states": states,
    }


def check_questions(trajectories: list[Record]) -> None:
    trees = [state["accessibility_tree"] for run in trajectories for state in run["states"]]
    for question in json.loads((DEMO / "questions.json").read_bytes()):
        if not any(all(text in tree for text in question["expect"]) for tree in trees):
            sys.exit(f"No state shows all that this question expects: {question['question']}")


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on the PATH.")
    runs: list[Run] = tomllib.loads((HERE / "runs.toml").read_text("utf-8"))["run"]
    with TemporaryDirectory() as scratch, serve() as port, sync_playwright() as playwright:
        # The stable name leads to the site, and no other name leads anywhere.
        rules = f"MAP {HOST} 127.0.0.1:{port}, MAP * ~NOTFOUND"
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[f"--host-resolver-rules={rules}", "--no-proxy-server"]
        )
        trajectories = [play(browser, run, Path(scratch)) for run in runs]
        check_questions(trajectories)
        shutil.rmtree(DEMO / "screenshots", ignore_errors=True)
        shutil.move(Path(scratch, "screenshots"), DEMO)
    lines = "".join(json.dumps(trajectory) + "\n" for trajectory in trajectories)
    (DEMO / "trajectories.jsonl").write_text(lines, "utf-8")
    print(f"Recorded {len(trajectories)} runs in {DEMO}.")


if __name__ == "__main__":
    main()
