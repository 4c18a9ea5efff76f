from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from runbook.cli import options as shared
from runbook.cli.bench import options as bench
from runbook.cli.bench.running import running
from runbook.errors import UsageError
from runbook.evidence.inquiry import DEFAULT_BUDGET
from runbook.extras import optional

MethodName = Literal["fast", "quick", "agent", "bm25", "full-context"]
_BUDGET = f"Of the evidence. Default: {DEFAULT_BUDGET}, or 500 with --evidence-only."


def command(
    out: bench.OutOption,
    data: bench.DataOption = None,
    config: Annotated[
        Literal["v1.base", "v1.extra"] | None, Option(help="Default: that of --data, or v1.base.")
    ] = None,
    method: Annotated[MethodName, Option(help="One of our modes, or a baseline.")] = "fast",
    limit: bench.LimitOption = None,
    replay: Annotated[
        Path | None, Option(metavar="RUN", help="Off-policy: hear that run's conversations.")
    ] = None,
    openings_only: Annotated[
        bool, Option("--openings-only", help="Hear only each conversation's first message.")
    ] = False,
    diagnosis: Annotated[bool, Option(help="Also ask for each variable's value.")] = True,
    evidence_only: bench.EvidenceOnlyOption = False,
    with_options: Annotated[
        bool, Option("--with-options", help="With --evidence-only: search with the options too.")
    ] = False,
    budget: Annotated[int | None, Option(metavar="TOKENS", min=1, help=_BUDGET)] = None,
    model: shared.ModelOption = None,
    base_url: shared.BaseUrlOption = None,
    agent: shared.AgentOption = None,
    sandbox: shared.SandboxOption = None,
    kit: shared.KitOption = None,
    reader_model: bench.ReaderModelOption = None,
    reader_base_url: bench.ReaderBaseUrlOption = None,
    simulator_model: Annotated[
        str | None, Option(metavar="NAME", help="The model that plays the user.")
    ] = None,
    simulator_base_url: Annotated[
        str | None, Option(metavar="URL", help="Its key is RUNBOOK_SIMULATOR_API_KEY.")
    ] = None,
    prompts: bench.PromptsOption = None,
    workers: bench.WorkersOption = 4,
    retries: bench.RetriesOption = 3,
    max_total_tokens: bench.MaxTokensOption = None,
    redo: bench.RedoOption = None,
    reuse: bench.ReuseOption = None,
) -> None:
    """Run AMemGym. Its stages are upper-bound, conversation, memory, reader and diagnosis."""
    from runbook.bench.amemgym.assistant import PROMPTS
    from runbook.bench.amemgym.coverage import BUDGET, Coverage
    from runbook.bench.amemgym.data import Data
    from runbook.bench.amemgym.experiment import FULL_CONTEXT, READER, READER_SAMPLING, Experiment
    from runbook.bench.amemgym.replay import Replay
    from runbook.bench.amemgym.simulator import SIMULATOR, SIMULATOR_SAMPLING, Simulator
    from runbook.bench.models import role_endpoint
    from runbook.bench.prompts import load_prompts
    from runbook.bench.runner import Controls
    from runbook.bench.scratch import Method

    if replay and openings_only:
        raise UsageError("Choose one of --replay and --openings-only.")
    if replay and replay.resolve().is_relative_to(out.resolve()):
        raise UsageError("The run would overwrite what it replays: name another --out.")
    flags = {"model": model, "base_url": base_url, "agent": agent, "sandbox": sandbox, "kit": kit}
    budget = budget or (BUDGET if evidence_only else DEFAULT_BUDGET)
    memory = None if method == FULL_CONTEXT else Method(method, budget, flags)
    experiment: Coverage | Experiment
    if evidence_only:
        if not memory:
            raise UsageError(f"{method} gathers no evidence: choose another --method.")
        optional("bm25s")  # BM25 is scored too, so every case would fail without it
        source = Data(data, config, limit)
        experiment = Coverage(source, memory, Replay(source.users, replay), with_options)
    else:
        texts = load_prompts(PROMPTS, prompts)
        reader = role_endpoint("reader", reader_model, reader_base_url, READER, **READER_SAMPLING)
        user = None
        if not (replay or openings_only):
            named = simulator_model, simulator_base_url
            user = role_endpoint("simulator", *named, SIMULATOR, **SIMULATOR_SAMPLING)
        source = Data(data, config, limit)
        partner = Simulator(user, texts, source.rounds) if user else Replay(source.users, replay)
        experiment = Experiment(source, memory, reader, partner, texts, diagnosis)
    controls = Controls(workers, retries, max_total_tokens, redo, reuse)
    with running(out, experiment.plan(), controls, experiment.kit) as run:
        experiment.execute(run)
