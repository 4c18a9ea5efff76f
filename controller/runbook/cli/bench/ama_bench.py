from typing import Annotated, Literal

from typer import Option

from runbook.cli import options as shared
from runbook.cli.bench import options as bench
from runbook.cli.bench.running import running
from runbook.errors import UsageError
from runbook.evidence.inquiry import DEFAULT_BUDGET
from runbook.extras import optional

MethodName = Literal["fast", "quick", "agent", "bm25", "longcontext"]
_TOKENIZER = "For longcontext: a model on the hub, a tokenizer.json, or `estimate`."


def command(
    out: bench.OutOption,
    data: bench.DataOption = None,
    method: Annotated[MethodName, Option(help="One of our modes, or a baseline.")] = "fast",
    domain: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this domain. Can be repeated.")
    ] = None,
    limit: bench.LimitOption = None,
    evidence_only: bench.EvidenceOnlyOption = False,
    budget: shared.BudgetOption = DEFAULT_BUDGET,
    model: shared.ModelOption = None,
    base_url: shared.BaseUrlOption = None,
    agent: shared.AgentOption = None,
    sandbox: shared.SandboxOption = None,
    kit: shared.KitOption = None,
    reader_model: bench.ReaderModelOption = None,
    reader_base_url: bench.ReaderBaseUrlOption = None,
    reader_max_tokens: Annotated[int, Option(metavar="N", min=1, help="Of a reply.")] = 8192,
    reader_tokenizer: Annotated[str | None, Option(metavar="NAME", help=_TOKENIZER)] = None,
    window: Annotated[
        int, Option(metavar="TOKENS", min=1, help="The reader's, which longcontext fills.")
    ] = 32_000,
    judge_model: bench.JudgeModelOption = None,
    judge_base_url: bench.JudgeBaseUrlOption = None,
    first_line: Annotated[
        bool, Option("--first-line", help="Judge only an answer's first line, as older code did.")
    ] = False,
    prompts: bench.PromptsOption = None,
    workers: bench.WorkersOption = 4,
    retries: bench.RetriesOption = 3,
    max_total_tokens: bench.MaxTokensOption = None,
    redo: bench.RedoOption = None,
    reuse: bench.ReuseOption = None,
) -> None:
    """Run AMA-Bench. Its stages are memory, reader and judge."""
    from runbook.bench.ama import reading
    from runbook.bench.ama.coverage import Coverage
    from runbook.bench.ama.data import Data
    from runbook.bench.ama.experiment import LONG_CONTEXT, Experiment
    from runbook.bench.ama.gathering import Gathering
    from runbook.bench.models import role_endpoint
    from runbook.bench.prompts import load_prompts
    from runbook.bench.runner import Controls
    from runbook.bench.scratch import Method
    from runbook.bench.tokenizer import Tokenizer

    flags = {"model": model, "base_url": base_url, "agent": agent, "sandbox": sandbox, "kit": kit}
    memory = None if method == LONG_CONTEXT else Method(method, budget, flags)
    experiment: Gathering | Experiment
    if evidence_only:
        if not memory:
            raise UsageError(f"{method} gathers no evidence: choose another --method.")
        episodes = Data(data, domain or [], limit)
        has_answers = any(pair.answer for pair in episodes.questions)
        if has_answers:
            optional("bm25s")  # BM25 is scored too, so every case would fail without it
        experiment = (Coverage if has_answers else Gathering)(episodes, memory)
    else:
        texts, paper = load_prompts(reading.PROMPTS, prompts), reading.REFERENCE_MODEL
        reader, judge = (
            role_endpoint(*role, paper, temperature=0, max_output_tokens=tokens, api="chat")
            for role, tokens in [
                (("reader", reader_model, reader_base_url), reader_max_tokens),
                (("judge", judge_model, judge_base_url), reading.JUDGE_TOKENS),
            ]
        )
        source = memory or reading.Window(
            window, Tokenizer.of(reader.model, reader_tokenizer, "reader", paper)
        )
        roles = reading.Reader(reader, texts), reading.Judge(judge, texts)
        experiment = Experiment(Data(data, domain or [], limit), source, *roles, first_line)
    controls = Controls(workers, retries, max_total_tokens, redo, reuse)
    with running(out, experiment.plan(), controls, experiment.kit) as run:
        experiment.execute(run)
