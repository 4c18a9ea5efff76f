"""The small haystack that a kit is tried on: a web run and a coding log."""

from pathlib import Path

from runbook.trajectory import State, Trajectory

QUESTION = "Which priority does a new ticket get, and why did the tests fail?"
SCREENSHOT = Path(__file__).parents[1] / "demo/screenshots/report-defect/1.webp"

_HOME = "RootWebArea 'Tracker'\n\t[1] link 'New ticket'\n\t[2] link 'Roadmap'"
_FORM = """RootWebArea 'New ticket'
\t[3] form ''
\t\t[4] textbox 'Summary', required
\t\t[5] combobox 'Priority' value='major'
\t\t\t[6] option 'major', selected=True
\t\t\t[7] option 'minor', selected=False
\t\t[8] button 'Create'"""

PAGES = Trajectory(
    id="pages",
    goal="Open the form for a new ticket.",
    outcome="success",
    states=[
        State(url="http://tracker.example/", observation=_HOME, thought="The link leads there."),
        State(
            url="http://tracker.example/new",
            action="click('1')",
            observation=_FORM,
            images=[str(SCREENSHOT)],
        ),
    ],
)


def _result(operation: str, action: str, observation: str, *, error: bool = False) -> State:
    return State(
        kind="tool_result",
        tool=operation,
        action=action,
        observation=observation,
        error=error,
        metadata={"operation": operation, "paths": [action] if operation == "edit" else []},
    )


LOG = Trajectory(
    id="log",
    goal="Make the tests of a ticket's priority pass.",
    project="tracker",
    states=[
        State(kind="message", role="user", observation="The tests of a ticket's priority fail."),
        _result("run", "pytest -q", "KeyError: 'priority'\n1 failed", error=True),
        _result("edit", "tracker/ticket.py", "The file tracker/ticket.py has been updated."),
        _result("run", "pytest -q", "1 passed"),
    ],
)
