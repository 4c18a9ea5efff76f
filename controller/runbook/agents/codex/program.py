"""The Codex binary: where it is, and how it is started in a sandbox."""

import base64
import json
import shlex
from pathlib import Path

from runbook.agents.briefing import Briefing
from runbook.errors import RunbookError
from runbook.evidence.model import CHARACTERS_PER_TOKEN
from runbook.extras import optional
from runbook.settings import Settings
from runbook_sandbox import GUEST_HTTP_PORT, Result, Sandbox

FOLDER = "/opt/codex"
BASE_PATH = "/v1"
_INSTRUCTIONS = "/tmp/instructions.md"
_IMAGE = "/tmp/question.png"
# The relay ends a run that is out of time. Codex's own limits come this much later.
_GRACE_SECONDS = 10

# These add tools or instructions, start processes, or wait for a network.
_UNUSED_FEATURES = (
    "api_key_model_discovery",
    "apps",
    "browser_use",
    "computer_use",
    "daemon_auto_start",
    "enable_request_compression",
    "goals",
    "hooks",
    "image_generation",
    "multi_agent",
    "plugins",
    "shell_snapshot",
    "skill_search",
    "sleep_tool",
    "tool_suggest",
    "unbounded_connection_retries",
    "unified_exec_tty",
    "workspace_dependencies",
)


def mount() -> tuple[Path, str]:
    """The installed package's folder, and its place in the sandbox."""
    folder = Path(optional("codex_cli_bin", "codex").__file__).parent
    if not _is_linux_program(folder / "bin" / "codex"):
        raise RunbookError(
            f"The sandbox needs a Linux build of Codex, and {folder} has none: "
            "use `--agent builtin`, or run runbook on Linux."
        )
    return folder, FOLDER


def execute(sandbox: Sandbox, briefing: Briefing, settings: Settings) -> Result:
    """Returns when Codex exits, with its last lines."""
    arguments = [f"{FOLDER}/bin/codex", "exec", "--skip-git-repo-check", "--ephemeral"]
    for name, value in _configuration(settings).items():
        arguments += ["-c", f"{name}={json.dumps(value)}"]
    sandbox.run(f"cat > {_INSTRUCTIONS}", stdin=briefing.instructions)
    if briefing.image:
        # As the model client would send it: upright, and in a format that Codex reads.
        sandbox.run(f"cat > {_IMAGE}", stdin=base64.b64decode(briefing.image.url.split(",")[1]))
        arguments += ["--image", _IMAGE]
    return sandbox.run(
        f"set -o pipefail; {shlex.join(arguments)} -- - 2>&1 | tail -c 1000",
        stdin=briefing.message,
        seconds=settings.max_seconds + _GRACE_SECONDS,
        max_output=1000,
    )


def _configuration(settings: Settings) -> dict[str, str | int]:
    provider = "model_providers.host"
    return {
        # For a model that it knows, Codex adds that model's prompts and JavaScript tools.
        "model": "runbook",
        "model_instructions_file": _INSTRUCTIONS,
        "model_provider": "host",
        f"{provider}.name": "host",
        f"{provider}.base_url": f"http://127.0.0.1:{GUEST_HTTP_PORT}{BASE_PATH}",
        f"{provider}.request_max_retries": 0,
        f"{provider}.stream_max_retries": 0,
        f"{provider}.stream_idle_timeout_ms": int((settings.max_seconds + _GRACE_SECONDS) * 1000),
        "sandbox_mode": "danger-full-access",  # its own sandbox cannot start inside ours
        "analytics.enabled": False,  # or it waits 5 seconds for a network before it exits
        "tool_output_token_limit": max(settings.command_output // CHARACTERS_PER_TOKEN, 1),
        "background_terminal_max_timeout": int(settings.command_seconds * 1000),
        "allow_login_shell": False,
        "web_search": "disabled",
        "agents.enabled": False,
        "include_environment_context": False,
        "include_permissions_instructions": False,
        "project_doc_max_bytes": 0,
        "skills.bundled.enabled": False,
        "skills.include_instructions": False,
        "tools.experimental_request_user_input.enabled": False,
        **{f"features.{name}": False for name in _UNUSED_FEATURES},
    }


def _is_linux_program(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"
