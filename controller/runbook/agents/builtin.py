"""The built-in agent: a model with a shell in the workspace."""

from runbook.agents.allowance import WRAP_UP_SHARE
from runbook.agents.loop import Action, Loop
from runbook.agents.workspace import Workspace
from runbook.evidence.model import Evidence
from runbook.llm import Endpoint, Part
from runbook.settings import Settings


def actions(workspace: Workspace, settings: Settings) -> dict[str, Action]:
    # A command must not use up the time that the model needs to submit.
    wrap_up = workspace.clock() + settings.max_seconds * WRAP_UP_SHARE

    def shell(command: str) -> list[Part]:
        return [
            workspace.shell(command, min(settings.command_seconds, wrap_up - workspace.clock()))
        ]

    return {
        "shell": Action(
            "Run a bash command in the read-only workspace, with the helpers on PATH.",
            "command",
            shell,
        ),
        "view_image": Action(
            "Look at a state's screenshot, given as ID:STATE, or at an image file's path.",
            "path",
            lambda path: [f"The image {path}:", workspace.image(path)],
        ),
    }


def run(workspace: Workspace, endpoint: Endpoint, settings: Settings) -> Evidence:
    loop = Loop(
        settings, workspace.referee, workspace.trace, actions(workspace, settings), workspace.clock
    )
    return loop.run(endpoint, workspace.briefing, settings.max_turns)
