from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from runbook.cli import options as shared
from runbook.cli.bench import options as bench
from runbook.cli.bench.running import running
from runbook.errors import UsageError
from runbook.evidence.inquiry import DEFAULT_BUDGET, DEFAULT_IMAGES

if TYPE_CHECKING:
    from runbook.bench.records import Json

Method = Literal[
    "fast",
    "quick",
    "agent",
    "none",
    "rag",
    "rag-notes",
    "agentrunbook-r",
    "plain-agent",
    "agentrunbook-c",
]
TierOption = Annotated[Literal["small", "medium"], Option(help="The size of the haystacks.")]
DomainOption = Annotated[Literal["web", "enterprise"] | None, Option(help="Default: both.")]
QuestionsOption = Annotated[
    list[str] | None,
    Option("--question", "--question-ids", metavar="ID[,ID]", help="Only these. Can be repeated."),
]
StoreOption = Annotated[
    Path | None, Option(metavar="DIR", help="Where to ingest. Default: in your cache folder.")
]
EffortOption = Annotated[str | None, Option(metavar="LEVEL", help="Of --model.")]
_TOKENIZER = "A model on the hub, a tokenizer.json, or `estimate`. Default: the model's own."
_LONG_REPLY_SECONDS = 3600


class Part(StrEnum):
    workflow = "workflow"
    manifests = "manifests"
    helpers = "helpers"


def command(
    out: bench.OutOption,
    data: bench.DataOption = None,
    tier: TierOption = "small",
    domain: DomainOption = None,
    method: Annotated[Method, Option(help="One of our modes, or a baseline.")] = "fast",
    limit: bench.LimitOption = None,
    ids: QuestionsOption = None,
    evidence_only: bench.EvidenceOnlyOption = False,
    store: StoreOption = None,
    budget: shared.BudgetOption = DEFAULT_BUDGET,
    images: shared.ImagesOption = DEFAULT_IMAGES,
    model: shared.ModelOption = None,
    base_url: shared.BaseUrlOption = None,
    reasoning_effort: EffortOption = None,
    agent: shared.AgentOption = None,
    sandbox: shared.SandboxOption = None,
    kit: shared.KitOption = None,
    without: Annotated[list[Part] | None, Option(help="Drop this part of the kit.")] = None,
    embedding_model: Annotated[str | None, Option(metavar="NAME", help="For retrieval.")] = None,
    embedding_base_url: Annotated[
        str | None, Option(metavar="URL", help="Its key is RUNBOOK_EMBEDDING_API_KEY.")
    ] = None,
    embedding_tokenizer: Annotated[str | None, Option(metavar="NAME", help=_TOKENIZER)] = None,
    embedding_max_tokens: Annotated[int, Option(metavar="N", min=8, help="Of a text.")] = 4096,
    reader_model: bench.ReaderModelOption = None,
    reader_base_url: bench.ReaderBaseUrlOption = None,
    reader_tokenizer: Annotated[str | None, Option(metavar="NAME", help=_TOKENIZER)] = None,
    reader_context_tokens: Annotated[
        int, Option(metavar="N", min=1, help="The evidence is cut to whole items within this.")
    ] = 200_000,
    reader_max_tokens: Annotated[int, Option(metavar="N", min=1, help="Of a reply.")] = 20_000,
    reader_extra: Annotated[
        str, Option(metavar="JSON", help="More fields for its requests. A null drops one.")
    ] = "{}",
    judge_model: bench.JudgeModelOption = None,
    judge_base_url: bench.JudgeBaseUrlOption = None,
    prompts: bench.PromptsOption = None,
    official_checkout: Annotated[
        Path | None, Option(metavar="DIR", help="Take the reader's and judge's prompts from here.")
    ] = None,
    workers: bench.WorkersOption = 4,
    retries: bench.RetriesOption = 3,
    max_total_tokens: bench.MaxTokensOption = None,
    redo: bench.RedoOption = None,
    reuse: bench.ReuseOption = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Query on this Ray cluster.")] = None,
) -> None:
    """Run LongMemEval-V2. Its stages are memory, reader and judge."""
    from runbook.bench.lme_v2 import prompting, reading
    from runbook.bench.lme_v2.data import Data
    from runbook.bench.lme_v2.experiment import Experiment
    from runbook.bench.lme_v2.methods.pools import EMBEDDER, Embedder
    from runbook.bench.lme_v2.methods.recipe import POOLS, Recipe
    from runbook.bench.models import is_named, role_endpoint
    from runbook.bench.runner import Controls
    from runbook.bench.tokenizer import Tokenizer

    texts = prompting.load(prompts, official_checkout)
    reader = judge = embedder = None
    if not evidence_only:
        sampling = reading.READER_SAMPLING | {
            "max_output_tokens": reader_max_tokens,
            "extra_body": reading.READER_SAMPLING["extra_body"] | _fields(reader_extra),
        }
        sampling |= {"api": "chat", "timeout": _LONG_REPLY_SECONDS}
        endpoint = role_endpoint(
            "reader", reader_model, reader_base_url, reading.READER, **sampling
        )
        tokenizer = Tokenizer.of(endpoint.model, reader_tokenizer, "reader", reading.READER)
        reader = reading.Reader(endpoint, tokenizer, reader_context_tokens, texts)
    if method in POOLS:
        endpoint = role_endpoint("embedding", embedding_model, embedding_base_url, EMBEDDER)
        tokenizer = Tokenizer.of(endpoint.model, embedding_tokenizer, "embedding", EMBEDDER)
        embedder = Embedder(endpoint, tokenizer, embedding_max_tokens)
    source = Data(data, tier)
    questions = source.select(domain, ids or [], limit, labelled=evidence_only)
    is_judged = any(question.rule.judged_as for question in questions)
    if reader and (is_judged or is_named("judge", judge_model, judge_base_url)):
        sampling = reading.JUDGE_SAMPLING | {"api": "chat"}
        endpoint = role_endpoint("judge", judge_model, judge_base_url, reading.JUDGE, **sampling)
        judge = reading.Judge(endpoint, texts)
    flags = {"model": model, "base_url": base_url, "reasoning_effort": reasoning_effort}
    flags |= {"agent": agent, "sandbox": sandbox, "kit": kit}
    recipe = Recipe.make(
        *(method, store or source.default_store, source.scope_name, flags),
        without=[part.value for part in without or []],
        budget=budget,
        images=images,
        prompts=texts,
        embedder=embedder,
    )
    with closing(recipe.open()) as memory:
        is_official = bool(official_checkout)
        experiment = Experiment(source, questions, recipe, memory, reader, judge, is_official)
        controls = Controls(workers, retries, max_total_tokens, redo, reuse)
        with running(out, experiment.plan(), controls, recipe.kit) as run:
            experiment.execute(run, ray)


def _fields(text: str) -> "Json":
    import msgspec

    try:
        return msgspec.json.decode(text, type=dict[str, object])
    except msgspec.DecodeError:
        raise UsageError('--reader-extra takes a JSON object, such as {"top_k": null}.') from None
