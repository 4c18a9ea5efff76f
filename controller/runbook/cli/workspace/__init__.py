"""`runbook workspace`. Only the background process loads the store, so each call is quick."""

import sys
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from runbook.cli import options as shared
from runbook.cli.terminal import print_json, print_table, say, warn
from runbook.cli.workspace import sessions
from runbook.errors import RunbookError, UsageError
from runbook.recalled import NOTICE

app = Typer(
    help="Take the agent's place. Read its first message, run commands, submit.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Session = Annotated[str, Argument(help="The name that `start` printed.")]

SUBMISSION = (
    '{"note": "...", "spans": [{"trajectory_id": "ID", "start_state_index": 3, "lines": "4-9,15"}, '
    '{"trajectory_id": "ID", "start_state_index": 5, "end_state_index": 7}]}'
)


@app.command()
def start(
    text: Annotated[str, Argument(help="The question.")],
    store: shared.StoreOption = None,
    scope: shared.ScopeOption = None,
    image: shared.ImageOption = None,
    mode: Annotated[Literal["agent", "quick"], Option(help="quick takes only `submit`.")] = "agent",
    ids: shared.IdsOption = None,
    budget: Annotated[int | None, Option(metavar="TOKENS", min=1, help="As in `query`.")] = None,
    images: Annotated[int | None, Option(metavar="N", min=0, help="As in `query`.")] = None,
    states: Annotated[int | None, Option(metavar="N", min=1, help="As in `query`.")] = None,
    sandbox: shared.SandboxOption = None,
    kit: shared.KitOption = None,
    idle: Annotated[
        int,
        Option(metavar="SECONDS", min=1, max=86_400, help="End after this long without a call."),
    ] = 1800,
    as_json: shared.JsonOption = False,
) -> None:
    """Open a session, and print what the model would be told."""
    if not text.strip():
        raise UsageError("The question is empty.")
    limits = {"budget": budget, "images": images, "max_states": states}
    request = {
        "text": text,
        "image": str(image.absolute()) if image else None,
        "mode": mode,
        "ids": ids,
        "limits": {name: value for name, value in limits.items() if value is not None},
        "settings": {
            "store_dir": str(store) if store else None,
            "scope": scope,
            "sandbox": sandbox,
            "kit": kit,
        },
        "idle_seconds": idle,
    }
    name = sessions.spawn()
    told = sessions.ask(name, request)
    if as_json:
        print_json(told)
        return
    say(f"session: {name}\n\n{told['instructions']}\n\n{told['first_message']}")
    if told["image"]:
        say(f"\nThe question's image: {told['image']}")
    sys.stdout.flush()
    if mode == "agent":
        warn(f"\nTo look further: runbook workspace run {name} 'COMMAND' ['COMMAND' ...]")
        warn(f"To see a screenshot: runbook workspace image {name} ID:STATE")
    warn(f"To submit: runbook workspace submit {name} <<'END'\n{SUBMISSION}\nEND")


@app.command()
def run(
    session: Session,
    commands: Annotated[list[str], Argument(help="Each is a whole bash command, in quotes.")],
    as_json: shared.JsonOption = False,
) -> None:
    """Take a turn: run the commands side by side in the sandbox."""
    reply = sessions.ask(session, {"tool": "shell", "arguments": commands})
    if "evidence" in reply:  # one of them was the `submit` helper
        _print_evidence(reply["evidence"], as_json)
    elif as_json:
        print_json(reply["outputs"])
    else:
        for command, output in zip(commands, reply["outputs"], strict=True):
            say(f"$ {command}\n{output}\n" if len(commands) > 1 else output)


@app.command()
def image(
    session: Session,
    names: Annotated[list[str], Argument(metavar="ID:STATE|PATH", help="What to look at.")],
) -> None:
    """Take a turn: save images and print their paths. They last as long as the session."""
    reply = sessions.ask(session, {"tool": "view_image", "arguments": names})
    for path in reply["images"]:
        say(path)
    if reply["outputs"]:
        raise RunbookError(" ".join(reply["outputs"]))


@app.command()
def submit(
    session: Session,
    submission: Annotated[
        str | None, Argument(help=f"Default: standard input. For example: {SUBMISSION}")
    ] = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Hand in the note and the spans, and print the evidence. A fault can be mended once."""
    submission = submission or sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    if not submission.strip():
        raise UsageError("The submission is empty: give JSON as an argument or on standard input.")
    reply = sessions.ask(session, {"tool": "submit", "arguments": [submission]})
    if "evidence" not in reply:
        raise RunbookError(reply["outputs"][0])
    _print_evidence(reply["evidence"], as_json)


@app.command()
def stop(session: Session) -> None:
    """End a session without submitting."""
    sessions.ask(session, {"tool": "stop"})


@app.command("list")
def list_sessions(as_json: shared.JsonOption = False) -> None:
    """The open sessions."""
    found = sessions.live()
    if as_json:
        print_json(found)
    else:
        headers = ["session", "started", "mode", "scope", "question"]
        print_table(headers, [[session[name][:100] for name in headers] for session in found])


def _print_evidence(fields: sessions.Json, as_json: bool) -> None:
    from runbook.cli.evidence import print_evidence, print_warnings
    from runbook.evidence.model import Evidence

    evidence = Evidence(**fields)
    print_warnings(evidence)
    if as_json:
        print_json(evidence.model_dump())
    else:
        say(NOTICE, "dim")
        print_evidence(evidence)
