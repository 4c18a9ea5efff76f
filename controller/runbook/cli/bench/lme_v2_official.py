import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from runbook.cli import options as shared
from runbook.cli.bench import options as bench
from runbook.cli.bench.lme_v2 import (
    DomainOption,
    EffortOption,
    QuestionsOption,
    StoreOption,
    TierOption,
)
from runbook.cli.terminal import warn
from runbook.errors import RunbookError, UsageError
from runbook.evidence.inquiry import DEFAULT_BUDGET, DEFAULT_IMAGES
from runbook.settings import Mode


def command(
    checkout: Annotated[Path, Argument(help="A checkout of xiaowu0162/LongMemEval-V2.")],
    out: Annotated[Path, Option(metavar="DIR", help="Gets a run folder for each domain.")],
    arguments: Annotated[
        list[str] | None, Argument(metavar="[-- ARGS]", help="For the official harness.")
    ] = None,
    data: bench.DataOption = None,
    tier: TierOption = "small",
    domain: DomainOption = None,
    method: Annotated[Mode, Option(help="Our mode.")] = "fast",
    limit: bench.LimitOption = None,
    ids: QuestionsOption = None,
    store: StoreOption = None,
    budget: shared.BudgetOption = DEFAULT_BUDGET,
    images: shared.ImagesOption = DEFAULT_IMAGES,
    model: shared.ModelOption = None,
    base_url: shared.BaseUrlOption = None,
    reasoning_effort: EffortOption = None,
    agent: shared.AgentOption = None,
    sandbox: shared.SandboxOption = None,
    kit: shared.KitOption = None,
) -> None:
    """Run LongMemEval-V2's own harness on our memory. The checkout needs no edit."""
    from importlib import import_module

    from runbook.bench.folder import write_json
    from runbook.bench.lme_v2 import reading
    from runbook.bench.lme_v2.data import Data
    from runbook.bench.lme_v2.official import write_inputs
    from runbook.bench.recall import BenchMemory

    if not (checkout / "evaluation" / "harness.py").is_file():
        raise UsageError(
            f"{checkout} is not the official checkout: it has no evaluation/harness.py."
        )
    sys.path.insert(0, str(checkout.absolute()))
    sys.dont_write_bytecode = True
    try:
        harness = import_module("evaluation.harness")
        import_module("runbook.bench.lme_v2.adapter")
    except ImportError as error:
        raise RunbookError(
            f"The official harness needs {error.name}: install it beside runbook."
        ) from error
    source = Data(data, tier)
    questions = source.select(domain, ids or [], limit)
    domains = {q.domain: out / f"{method}_{q.domain}_{tier}" for q in questions}
    if done := [folder for folder in domains.values() if (folder / "per_question.jsonl").exists()]:
        raise UsageError(
            f"The official harness would overwrite {done[0]}: name another --out or --domain."
        )
    store = (store or source.default_store).absolute()
    warn("Ingesting the trajectories, unless the store has them.")
    with closing(BenchMemory(store, source.scope_name)) as memory:
        source.ingest(memory.scope, questions, lambda _: None)
    if base_url:  # it may hold a key, and the flags are written into the run folder
        os.environ["RUNBOOK_BASE_URL"] = base_url
    flags = {"model": model, "reasoning_effort": reasoning_effort}
    flags |= {"agent": agent, "sandbox": sandbox, "kit": kit}
    parameters = {"store": str(store), "scope": source.scope_name, "data_root": str(source.root)}
    limits = {"mode": method, "budget": budget, "images": images, "settings": flags}
    sampling = reading.READER_SAMPLING
    for name, folder in domains.items():
        asked, haystacks = write_inputs(folder, source, [q for q in questions if q.domain == name])
        config = asked.with_name("memory_config.json")
        write_json(config, {"memory_type": "runbook", "memory_params": parameters | limits})
        options = {
            "domain": name,
            "questions-path": asked,
            "haystack-path": haystacks,
            "trajectories-path": source.trajectories,
            "memory-config-path": config,
            "output-dir": folder,
            "model": reading.READER,
            "temperature": sampling["temperature"],
            "top-p": sampling["top_p"],
            "top-k": sampling["extra_body"]["top_k"],
            "evaluator-model": reading.JUDGE,
        }
        given = [f"--{option}={value}" for option, value in options.items()]
        sys.argv = ["evaluation.harness", *given, *(arguments or [])]
        harness.main()
        warn(f"The run is in {folder}.")
