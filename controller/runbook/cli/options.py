"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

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
SandboxOption = Annotated[
    Literal["docker", "bubblewrap"] | None,
    Option("--sandbox", help="Default: Docker, or bubblewrap where no engine answers."),
]
KitOption = Annotated[
    str | None,
    Option("--kit", metavar="DIR[@REV]", help="A kit's folder, or a git revision of it."),
]
