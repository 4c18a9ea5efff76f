"""Options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

StoreOption = Annotated[
    Path | None,
    Option("--store", metavar="DIR", help="The store. Default: one in your data folder."),
]
ScopeOption = Annotated[
    str | None, Option("--scope", metavar="NAME", help="The scope. Default: `default`.")
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
ModelOption = Annotated[str | None, Option("--model", metavar="NAME", help="The model to use.")]
BaseUrlOption = Annotated[
    str | None, Option("--base-url", metavar="URL", help="An OpenAI-compatible endpoint.")
]
AgentOption = Annotated[
    Literal["builtin", "codex"] | None, Option("--agent", help="Default: builtin.")
]
SandboxOption = Annotated[
    Literal["docker", "bubblewrap"] | None,
    Option("--sandbox", help="Default: Docker, or bubblewrap where no engine answers."),
]
KitOption = Annotated[
    str | None,
    Option("--kit", metavar="DIR[@REV]", help="A kit's folder, or a git revision of it."),
]
ImageOption = Annotated[
    Path | None, Option("--image", metavar="FILE", help="A screenshot that goes with the question.")
]
BudgetOption = Annotated[
    int, Option("--budget", metavar="TOKENS", min=1, help="The most text, at 4 characters a token.")
]
ImagesOption = Annotated[int, Option("--images", metavar="N", min=0, help="The most screenshots.")]
IdsOption = Annotated[
    list[str] | None, Option("--id", metavar="ID", help="Only this trajectory. Can be repeated.")
]
ProjectOption = Annotated[
    str | None, Option("--project", metavar="NAME", help="Only this project's trajectories.")
]
SourceOption = Annotated[
    str | None, Option("--source", metavar="FORMAT", help="Only those from this format.")
]
OutcomeOption = Annotated[
    str | None, Option("--outcome", metavar="NAME", help="Only success, failure or unknown.")
]


def _moment(text: str, last: bool = False) -> datetime:
    from runbook.trajectory import moment

    try:
        return moment(text, last=last)
    except ValueError as error:
        raise BadParameter(str(error)) from None


def _last_moment(text: str) -> datetime:
    return _moment(text, last=True)


SinceOption = Annotated[
    datetime | None,
    Option("--since", metavar="DATE", parser=_moment, help="Only from this ISO date or time."),
]
UntilOption = Annotated[
    datetime | None,
    Option("--until", metavar="DATE", parser=_last_moment, help="Only through this date or time."),
]
