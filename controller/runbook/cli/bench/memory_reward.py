from typing import Annotated

from typer import Option

from runbook.cli.bench import options as bench
from runbook.cli.bench.running import running


def command(
    out: bench.OutOption,
    data: bench.DataOption = None,
    family: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this family. Can be repeated.")
    ] = None,
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="Only N pairs of each family.")
    ] = None,
    both_orders: Annotated[
        bool, Option("--both-orders", help="Also judge each pair with its records swapped.")
    ] = False,
    judge_model: bench.JudgeModelOption = None,
    judge_base_url: bench.JudgeBaseUrlOption = None,
    judge_max_tokens: Annotated[int, Option(metavar="N", min=1, help="Of a reply.")] = 16_384,
    prompts: bench.PromptsOption = None,
    workers: bench.WorkersOption = 4,
    retries: bench.RetriesOption = 3,
    max_total_tokens: bench.MaxTokensOption = None,
    redo: bench.RedoOption = None,
    reuse: bench.ReuseOption = None,
) -> None:
    """Run MemoryRewardBench, which tests a model as a judge. Its stages are judge and swapped."""
    from runbook.bench.memory_reward.data import Data
    from runbook.bench.memory_reward.experiment import Experiment
    from runbook.bench.memory_reward.judge import PairJudge
    from runbook.bench.runner import Controls

    judge = PairJudge.named(judge_model, judge_base_url, prompts, judge_max_tokens)
    experiment = Experiment(Data(data, family or [], limit), judge, both_orders)
    controls = Controls(workers, retries, max_total_tokens, redo, reuse)
    with running(out, experiment.plan(), controls) as run:
        experiment.execute(run)
