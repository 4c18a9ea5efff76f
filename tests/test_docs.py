import os
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

from runbook.cli import COMMANDS, build_app
from runbook.settings import Settings
from tests.support.cli import runbook
from tests.support.sandboxes import require
from tests.support.scripted_agent import picker
from tests.support.scripted_model import ScriptedModel

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCED = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)
COMMAND_LINE = re.compile(r"(?:^ *(?:\w+=\S+ )*|`|\| )runbook ((?:\\\n|[^`\n#|&;<])+)", re.M)
# What each page's examples print. The others need a server, a client or a data set.
RUNNABLE = {
    "getting-started.md": ["'blocker', 'critical'", "report-defect", "agent mode"],
    "querying.md": ['"mode"', "port 443 is in use"],
    "kit.md": ["No faults", "agent mode"],
    "learning.md": ["agent mode"],
}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = PAGES[name]
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES["README.md"].read_text()))
    assert listed == PAGES.keys() - {"README.md"}


def test_every_command_line_has_real_commands_and_options():
    root, checked = typer.main.get_command(build_app(list(COMMANDS))), 0
    for page in PAGES.values():
        for line in COMMAND_LINE.findall(page.read_text()) if page.name != "cli.md" else ():
            command, words = root, line.partition(" -- ")[0].split()
            while words and hasattr(command, "commands") and words[0] in command.commands:
                command = command.commands[words.pop(0)]
            if command is not root:
                assert not (hasattr(command, "commands") and words and words[0].islower()), line
                known = {"--help", *(name for option in command.params for name in option.opts)}
                assert set(re.findall(r"(?<!\S)--[\w-]+", " ".join(words))) <= known, line
                checked += 1
    assert checked > 80


def test_every_setting_is_documented():
    rows = re.findall(r"^\| `(\w+)` \|", PAGES["configuration.md"].read_text(), re.M)
    assert set(rows) == Settings.model_fields.keys()


def test_the_command_reference_is_current():
    if f"typer=={version('typer')}\n" not in (ROOT / "constraints.txt").read_text():
        pytest.skip("the page has the layout of the pinned typer")
    written = subprocess.check_output(
        [sys.executable, ROOT / "scripts/cli_reference.py"], text=True
    )
    assert written == PAGES["cli.md"].read_text(), "run `make reference`"


@pytest.mark.parametrize("name", RUNNABLE)
def test_a_pages_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.setenv("RUNBOOK_SANDBOX", require("bubblewrap", monkeypatch))
    runbook("ingest", ROOT / "controller/runbook/demo/trajectories.jsonl")
    script = [
        code if language == "sh" else f"python -c {shlex.quote(code)}"
        for language, code in FENCED.findall(PAGES[name].read_text())
        if not code.startswith("#!")
    ]
    with ScriptedModel(picker) as model:
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        added = {"PATH": path, "RUNBOOK_BASE_URL": model.base_url, "EDITOR": "touch"}
        done = subprocess.run(
            ["bash", "-ec", "\n".join(script)],
            cwd=tmp_path,
            env=os.environ | added,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    assert [text for text in RUNNABLE[name] if text not in done.stdout] == []
