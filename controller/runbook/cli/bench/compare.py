from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from runbook.cli.bench import options as bench
from runbook.cli.bench.running import print_footnotes, print_titled, running
from runbook.cli.terminal import say
from runbook.errors import UsageError


def command(
    a: Annotated[Path, Argument(help="A run folder.")],
    b: Annotated[Path, Argument(help="Another run of the same benchmark.")],
    judge: Annotated[
        bool, Option("--judge", help="Ask a model whose evidence is better, with no gold answers.")
    ] = False,
    judge_model: bench.JudgeModelOption = None,
    judge_base_url: bench.JudgeBaseUrlOption = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the verdicts. Default: a folder in B.")
    ] = None,
    prompts: bench.PromptsOption = None,
    workers: bench.WorkersOption = 4,
    retries: bench.RetriesOption = 3,
    max_total_tokens: bench.MaxTokensOption = None,
    redo: bench.RedoOption = None,
) -> None:
    """List the cases that flipped from A to B. Adds a paired test and the kits' diff."""
    from runbook.bench.folder import RunFolder
    from runbook.bench.report.comparison import Comparison
    from runbook.bench.report.summary import summarise

    first, second = RunFolder.existing(a), RunFolder.existing(b)
    if judge:
        from runbook.bench.memory_reward.contest import Contest
        from runbook.bench.memory_reward.judge import PairJudge
        from runbook.bench.runner import Controls

        contest = Contest(first, second, PairJudge.named(judge_model, judge_base_url, prompts))
        out = out or second.path / f"judged-{contest.hash}"
        say(f"A: {first.path}\nB: {second.path}\n")
        controls = Controls(workers, retries, max_total_tokens, redo)
        with running(out, contest.plan(), controls) as run:
            contest.execute(run)
        return
    if judge_model or judge_base_url or out:
        raise UsageError("A judge is asked only with --judge: add it.")
    runs = summarise([first, second])
    comparison = Comparison(*runs)
    for table in comparison.tables():
        print_titled(table)
    if first.kit() or second.kit():
        say("# kit", "bold")
        say(f"{comparison.kit_diff() or 'The kits are the same.'}\n")
    print_footnotes(runs)
