import os
from enum import StrEnum
from typing import Annotated

from typer import Option

from runbook.cli.bench import options as bench
from runbook.cli.bench.running import running
from runbook.errors import RunbookError
from runbook.settings import Mode

KEY_VARIABLE = "RUNBOOK_AML_KEY"
_GIB = 1 << 30
_PROCESSES = 4096
_OUTPUT = 32 << 20


class Condition(StrEnum):
    none = "none"
    relevant = "relevant"
    noisy = "noisy"


def command(
    out: bench.OutOption,
    data: bench.DataOption = None,
    retrieval_only: Annotated[
        bool, Option("--retrieval-only", help="Rank the related log, with no model or Docker.")
    ] = False,
    url: Annotated[
        str | None,
        Option("--url", metavar="URL", help=f"Its key is {KEY_VARIABLE}. Default: start our own."),
    ] = None,
    auth: bench.AuthOption = "bearer",
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The service's name in reports.")
    ] = None,
    mode: Annotated[Mode, Option(help="Of our own service.")] = "fast",
    limit: bench.LimitOption = None,
    ids: Annotated[
        list[str] | None, Option("--task", metavar="ID[,ID]", help="Only these. Can be repeated.")
    ] = None,
    conditions: Annotated[
        list[Condition] | None, Option("--condition", help="Can be repeated. Default: all.")
    ] = None,
    noise: Annotated[int, Option(metavar="N", min=0, help="Distractor logs for `noisy`.")] = 20,
    seed: Annotated[int, Option(metavar="N", help="Chooses the distractors.")] = 0,
    top_k: Annotated[int, Option(metavar="N", min=1, max=1000, help="Of each Search.")] = 100,
    budget: Annotated[
        int, Option(metavar="TOKENS", min=1, help="Of each Search, as the solver sees it.")
    ] = 8000,
    solver_model: Annotated[
        str | None, Option(metavar="NAME", help="The model that codes.")
    ] = None,
    solver_base_url: Annotated[
        str | None, Option(metavar="URL", help="Its key is RUNBOOK_SOLVER_API_KEY.")
    ] = None,
    reasoning_effort: Annotated[str | None, Option(metavar="LEVEL", help="Of the solver.")] = None,
    max_turns: Annotated[int, Option(metavar="N", min=1, help="Model calls a task.")] = 75,
    command_seconds: Annotated[
        int, Option(metavar="N", min=1, help="Of a solver's command.")
    ] = 300,
    test_seconds: Annotated[int, Option(metavar="N", min=1, help="Of a task's tests.")] = 1800,
    memory: Annotated[
        int, Option(metavar="GIB", min=1, help="A container's, and as much for its checkout.")
    ] = 4,
    prompts: bench.PromptsOption = None,
    workers: bench.WorkersOption = 4,
    retries: bench.RetriesOption = 3,
    max_total_tokens: bench.MaxTokensOption = None,
    redo: bench.RedoOption = None,
    reuse: bench.ReuseOption = None,
) -> None:
    """Run a public stand-in for CAMBench. Its stages are check, add, solver and verifier."""
    from runbook.bench.cambench.data import Data
    from runbook.bench.cambench.experiment import Experiment
    from runbook.bench.cambench.retrieval import Retrieval
    from runbook.bench.cambench.service import Service, Target
    from runbook.bench.cambench.solver import PROMPTS, Solver
    from runbook.bench.models import role_endpoint
    from runbook.bench.prompts import load_prompts
    from runbook.bench.runner import Controls
    from runbook_sandbox import Limits, SandboxError, available_backend

    target = Target(url, os.environ.get(KEY_VARIABLE, "").strip(), auth, name, mode)
    solver = None
    if not retrieval_only:
        sampling = {"reasoning_effort": reasoning_effort}
        endpoint = role_endpoint("solver", solver_model, solver_base_url, "", **sampling)
        solver = Solver(endpoint, load_prompts(PROMPTS, prompts), max_turns, command_seconds)
        try:
            available_backend("docker")
        except SandboxError as error:
            raise RunbookError(str(error)) from None
    source = Data(data)
    tasks = source.select(ids or [], limit)
    work: Experiment | Retrieval
    if solver:
        chosen = [each.value for each in Condition if each in (conditions or Condition)]
        limits = Limits(memory * _GIB, _PROCESSES, memory * _GIB, test_seconds, _OUTPUT)
        work = Experiment(source, tasks, target, solver, chosen, noise, seed, top_k, budget, limits)
    else:
        work = Retrieval(source, tasks, target, top_k)
    controls = Controls(workers, retries, max_total_tokens, redo, reuse)
    with (
        running(out, work.plan, controls) as run,
        target.connect(out / "store", retries + 1) as client,
    ):
        work.execute(run, Service(client, run, source, top_k))
