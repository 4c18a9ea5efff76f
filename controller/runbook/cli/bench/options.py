"""Options that the benchmarks share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

OutOption = Annotated[
    Path, Option("--out", metavar="DIR", help="The run's folder. A run that is there is resumed.")
]
DataOption = Annotated[
    Path | None, Option("--data", metavar="PATH", help="Your copy of the data. Default: download.")
]
LimitOption = Annotated[
    int | None, Option("--limit", metavar="N", min=1, help="Only the first N of the data.")
]
EvidenceOnlyOption = Annotated[
    bool, Option("--evidence-only", help="Score the evidence itself, with no reader or judge.")
]
WorkersOption = Annotated[int, Option("--workers", metavar="N", min=1, help="Jobs at a time.")]
RetriesOption = Annotated[
    int, Option("--retries", metavar="N", min=0, help="After a rate limit or transport failure.")
]
MaxTokensOption = Annotated[
    int | None,
    Option("--max-total-tokens", metavar="N", min=1, help="Start no more work past this many."),
]
RedoOption = Annotated[
    str | None,
    Option("--redo", metavar="STAGE", help="Discard this stage and later ones, and do them again."),
]
ReuseOption = Annotated[
    Path | None,
    Option("--reuse", metavar="RUN", help="Start from that run's stages, while settings agree."),
]
PromptsOption = Annotated[
    Path | None, Option("--prompts", metavar="DIR", help="Files that replace prompts by name.")
]
AuthOption = Annotated[
    Literal["bearer", "token", "x-api-key"], Option("--auth", help="How the key is sent.")
]
ReaderModelOption = Annotated[
    str | None, Option("--reader-model", metavar="NAME", help="The model that answers.")
]
ReaderBaseUrlOption = Annotated[
    str | None,
    Option("--reader-base-url", metavar="URL", help="Its key is RUNBOOK_READER_API_KEY."),
]
JudgeModelOption = Annotated[
    str | None, Option("--judge-model", metavar="NAME", help="The model that judges.")
]
JudgeBaseUrlOption = Annotated[
    str | None, Option("--judge-base-url", metavar="URL", help="Its key is RUNBOOK_JUDGE_API_KEY.")
]
