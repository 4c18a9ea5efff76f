from difflib import get_close_matches
from typing import Annotated

from typer import Argument, Context, Exit, Option

from runbook.cli import options as shared
from runbook.cli.evidence import print_evidence, print_warnings
from runbook.cli.terminal import print_json, say, warn
from runbook.errors import UsageError
from runbook.evidence.inquiry import DEFAULT_BUDGET, DEFAULT_IMAGES, DEFAULT_STATES
from runbook.memory import Memory
from runbook.recalled import NOTICE
from runbook.settings import Mode

# A question may start with a hyphen. A mistyped option beside it is left over, and refused.
CONTEXT_SETTINGS = {"ignore_unknown_options": True, "allow_extra_args": True}


def _refuse_leftovers(context: Context, text: str) -> None:
    if not context.args:
        return
    known = [name for parameter in context.command.params for name in parameter.opts]
    for word in [*context.args, text]:
        if word.startswith("-"):
            name = word.partition("=")[0]
            close = get_close_matches(name, known, n=1)
            fix = f"did you mean {close[0]}?" if close else "see `runbook query --help`."
            raise UsageError(f"There is no option {name}: {fix}")
    raise UsageError("The question must be one argument: put it in quotes.")


def command(
    context: Context,
    text: Annotated[str, Argument(help="The question.")],
    store: shared.StoreOption = None,
    scope: shared.ScopeOption = None,
    image: shared.ImageOption = None,
    mode: Annotated[
        Mode | None, Option(help="Default: agent once a model is named, else fast.")
    ] = None,
    budget: shared.BudgetOption = DEFAULT_BUDGET,
    images: shared.ImagesOption = DEFAULT_IMAGES,
    states: Annotated[int, Option(metavar="N", min=1, help="The most states.")] = DEFAULT_STATES,
    as_json: shared.JsonOption = False,
    answer: Annotated[bool, Option("--answer", help="Also have a model answer from it.")] = False,
    ids: shared.IdsOption = None,
    project: shared.ProjectOption = None,
    source: shared.SourceOption = None,
    outcome: shared.OutcomeOption = None,
    since: shared.SinceOption = None,
    until: shared.UntilOption = None,
    model: shared.ModelOption = None,
    base_url: shared.BaseUrlOption = None,
    reader_model: Annotated[
        str | None, Option(metavar="NAME", help="The model for --answer. Default: --model.")
    ] = None,
    reader_base_url: Annotated[
        str | None, Option(metavar="URL", help="Its endpoint. Default: --base-url.")
    ] = None,
    agent: shared.AgentOption = None,
    sandbox: shared.SandboxOption = None,
    kit: shared.KitOption = None,
    fallback: Annotated[
        bool | None, Option("--fallback", help="Give fast evidence if the model or agent fails.")
    ] = None,
    learn: Annotated[
        bool | None, Option("--learn", help="Let the agent keep notes on where things are.")
    ] = None,
) -> None:
    """Get the evidence for a question."""
    _refuse_leftovers(context, text)
    with Memory.existing(
        store,
        scope,
        model=model,
        base_url=base_url,
        reader_model=reader_model,
        reader_base_url=reader_base_url,
        agent=agent,
        sandbox=sandbox,
        kit=kit,
        fallback=fallback,
        learn=learn,
        keep_warm=False,
    ) as memory:
        reader = memory.settings.reader_endpoint() if answer else None
        if (mode or memory.settings.default_mode) == "agent":
            memory.crew.progress = warn
        elif not (mode or reader) and any([base_url, agent, sandbox, kit, learn]):
            warn("runbook: No model is named, so this is fast mode: name one with --model.")
        evidence = memory.query(
            *(text, image, mode, budget, images, ids or None),
            max_states=states,
            project=project,
            source=source,
            outcome=outcome,
            since=since,
            until=until,
        )
        print_warnings(evidence)
        printed = evidence.model_dump()
        if not as_json:
            say(NOTICE, "dim")
            print_evidence(evidence)
        try:
            if reader:
                reply = memory.crew.read(reader, text, image, evidence)
                printed["answer"] = reply.text.strip()
                if reply.images_dropped:
                    warn("runbook: The reader takes no images, so it saw none.")
                if not as_json:
                    say(f"\nAnswer: {printed['answer']}", "bold")
                    say(f"Citations: {', '.join(map(str, evidence.spans)) or 'none'}")
        finally:
            # The evidence may have been paid for, so a reader that fails must not lose it.
            if as_json:
                print_json(printed)
    if evidence.fallback:
        raise Exit(1)
