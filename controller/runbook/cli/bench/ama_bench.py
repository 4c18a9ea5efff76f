from typing import Annotated, Literal

from typer import Option

from runbook.cli import options as shared
from runbook.cli.bench import options as bench
from runbook.cli.bench.running import running
from runbook.evidence.inquiry import DEFAULT_BUDGET


def command(
    out: bench.OutOption,
    data: bench.DataOption = None,
    method: Annotated[
        Literal["fast", "quick", "agent", "bm25"], Option(help="One of our modes, or a baseline.")
    ] = "fast",
    domain: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this domain. Can be repeated.")
    ] = None,
    limit: bench.LimitOption = None,
    evidence_only: bench.EvidenceOnlyOption = False,
    budget: shared.BudgetOption = DEFAULT_BUDGET,
    workers: bench.WorkersOption = 4,
    redo: bench.RedoOption = None,
) -> None:
    """Run AMA-Bench."""
    from runbook.bench.ama.coverage import Coverage
    from runbook.bench.ama.data import Data
    from runbook.bench.runner import Controls
    from runbook.bench.scratch import Method

    experiment = Coverage(Data(data, domain or [], limit), Method(method, budget))
    with running(out, experiment.plan(), Controls(workers, redo=redo), experiment.kit) as run:
        experiment.execute(run)
