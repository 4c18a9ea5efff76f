from typing import Annotated, Literal

from typer import Option

from runbook.cli import options as shared
from runbook.cli.bench import options as bench
from runbook.cli.bench.running import running


def command(
    out: bench.OutOption,
    data: bench.DataOption = None,
    method: Annotated[
        Literal["fast", "quick", "agent", "bm25"], Option(help="One of our modes, or a baseline.")
    ] = "fast",
    limit: bench.LimitOption = None,
    evidence_only: bench.EvidenceOnlyOption = False,
    with_options: Annotated[
        bool, Option("--with-options", help="Ask the memory the question and its options.")
    ] = False,
    budget: shared.BudgetOption = 500,
    workers: bench.WorkersOption = 4,
    redo: bench.RedoOption = None,
) -> None:
    """Run AMemGym."""
    from runbook.bench.amemgym.coverage import Coverage
    from runbook.bench.amemgym.data import Data
    from runbook.bench.amemgym.replay import Replay
    from runbook.bench.runner import Controls
    from runbook.bench.scratch import Method

    source = Data(data, "v1.base", limit)
    experiment = Coverage(source, Method(method, budget), Replay(source.users, None), with_options)
    with running(out, experiment.plan(), Controls(workers, redo=redo), experiment.kit) as run:
        experiment.execute(run)
