"""The built-in agent: a model with a shell in the workspace."""

from runbook.agents.loop import Action, Loop
from runbook.agents.workspace import Workspace
from runbook.evidence.model import Evidence
from runbook.llm import Endpoint
from runbook.settings import Settings


def run(workspace: Workspace, endpoint: Endpoint, settings: Settings) -> Evidence:
    actions = {
        "shell": Action(
            "Run a bash command in the read-only workspace, with the helpers on PATH.",
            "command",
            lambda command: [workspace.shell(command)],
        ),
        "view_image": Action(
            "Look at a state's screenshot, given as ID:STATE, or at an image file's path.",
            "path",
            lambda path: [f"The image {path}:", workspace.image(path)],
        ),
    }
    loop = Loop(settings, workspace.referee, workspace.trace, actions)
    return loop.run(endpoint, workspace.briefing, settings.max_turns)
