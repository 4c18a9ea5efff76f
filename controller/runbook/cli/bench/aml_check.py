import os
from typing import Annotated

from typer import Argument, Option

from runbook.cli.bench.options import AuthOption
from runbook.cli.options import JsonOption
from runbook.cli.terminal import print_json, say, warn
from runbook.errors import RunbookError

_STYLES = {"pass": "green", "FAIL": "bold red", "warn": "yellow"}


def command(
    url: Annotated[str, Argument(metavar="URL", help="Where /add is. Its key is RUNBOOK_AML_KEY.")],
    auth: AuthOption = "bearer",
    multimodal: Annotated[
        bool, Option("--multimodal", help="Fail a service that takes no images.")
    ] = False,
    timeout: Annotated[float, Option(metavar="SECONDS", min=0.1, help="For one request.")] = 300,
    json: JsonOption = False,
) -> None:
    """Check an Add/Search service. The contract is the Agent Memory Leaderboard's."""
    from runbook.bench.aml_check import Checker
    from runbook.bench.aml_client import AmlClient

    key = os.environ.get("RUNBOOK_AML_KEY", "").strip()
    with AmlClient(url, key, auth, attempts=3, timeout=timeout) as client:
        client.send("/health", headers={})  # one sentence, where nothing answers
        checker, outcomes = Checker(client), []
        for outcome in checker.run(multimodal=multimodal):
            outcomes.append(outcome)
            if not json:
                cause = f". {outcome.cause}" if outcome.cause else ""
                say(f"{outcome.verdict}  {outcome.check}{cause}", _STYLES.get(outcome.verdict))
        if not checker.tidy():
            warn(f"The service may still hold users whose ids start with {checker.prefix}.")
    if json:
        print_json([outcome._asdict() for outcome in outcomes])
    if failed := sum(outcome.verdict == "FAIL" for outcome in outcomes):
        raise RunbookError(f"The service failed {failed} of {len(outcomes)} checks.")
