"""The built-in agent: a model with a shell in the workspace."""

from runbook.agents.allowance import Allowance
from runbook.agents.loop import Action, Loop
from runbook.agents.workspace import Workspace
from runbook.evidence.model import Evidence
from runbook.llm import Endpoint, Part
from runbook.settings import Settings


def actions(workspace: Workspace, settings: Settings, allowance: Allowance) -> dict[str, Action]:
    def shell(command: str) -> list[Part]:
        seconds = min(settings.command_seconds, allowance.seconds_for_commands())
        return [workspace.shell(command, seconds)]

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
    allowance = Allowance(settings, workspace.trace, workspace.clock)
    tools = actions(workspace, settings, allowance)
    loop = Loop(workspace.referee, workspace.trace, allowance, tools)
    return loop.run(endpoint, workspace.briefing, settings.max_turns)
