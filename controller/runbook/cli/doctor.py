from typing import Annotated, Literal

from typer import Exit, Option

from runbook.cli import options as shared
from runbook.cli.terminal import print_json, say

_STYLES = {"ok": "green", "notice": "yellow", "failed": "bold red"}


def command(
    store: shared.StoreOption = None,
    model: shared.ModelOption = None,
    base_url: shared.BaseUrlOption = None,
    agent: Annotated[Literal["builtin", "codex"] | None, Option(help="Default: builtin.")] = None,
    sandbox: shared.SandboxOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Check the store, the sandbox and the model. Each fault comes with its fix."""
    from runbook.doctor import examine
    from runbook.settings import Settings

    settings = Settings.load(
        store=store, model=model, base_url=base_url, agent=agent, sandbox=sandbox
    )
    findings = []
    for finding in examine(settings, store_must_exist=store is not None):
        findings.append(finding)
        if not as_json:
            say(f"{finding.status:<7} {finding.name:<8} {finding.detail}", _STYLES[finding.status])
            if finding.fix:
                say(f"{'':<16} fix: {finding.fix}")
    is_sound = all(finding.status != "failed" for finding in findings)
    if as_json:
        print_json({"ok": is_sound, "checks": [finding._asdict() for finding in findings]})
    if not is_sound:
        raise Exit(1)
