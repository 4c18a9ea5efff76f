"""The data set in its official layout, and its one ingest."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from runbook.bench import download
from runbook.bench.datafile import read_rows
from runbook.bench.folder import read_json
from runbook.bench.lme_v2 import screenshots
from runbook.bench.lme_v2.scoring import Rule
from runbook.errors import RunbookError, UsageError
from runbook.ingest import Report, ingest
from runbook.search.background import indexing
from runbook.store import Scope

REPOSITORY = "xiaowu0162/longmemeval-v2"
REVISION = "f152293e235517d504809563c833d7190b8c713b"
HASHES = {
    "questions.jsonl": "0a3ae5ebea938c24d7800e1e0b0828e08ae1646f939a53853b2b8cdc08e292b7",
    "trajectories.jsonl": "363cec9a8e87aa8d9101ce4e600aadbf7031d674056ebe4f969e8424abc5f3c6",
}
_FILES = (*HASHES, "haystacks/*", "question_screenshots/*", "trajectory_screenshots/*")

Tier = Literal["small", "medium"]
Domain = Literal["web", "enterprise"]

CATEGORIES = {
    "static-environment": "static",
    "dynamic-environment": "dynamic",
    "procedure": "procedure",
    "errors-gotchas": "gotchas",
    "static-environment-abs": "static-abs",
    "dynamic-environment-abs": "dynamic-abs",
    "procedure-abs": "procedure-abs",
}


class Label(Struct):
    """Text that the evidence must hold, and the states that show it."""

    needles: list[str]
    states: list[tuple[str, int]]


class Question(Struct):
    id: str
    domain: Domain
    question_type: str
    question: str
    answer: str
    eval_function: str
    environment: str | None = None
    image: str | None = None
    evidence: list[Label] | None = None

    def __post_init__(self) -> None:
        if self.question_type not in CATEGORIES:
            raise ValueError(f"there is no question type {self.question_type!r}")
        Rule.parse(self.eval_function)

    @property
    def category(self) -> str:
        return CATEGORIES[self.question_type]

    @property
    def rule(self) -> Rule:
        return Rule.parse(self.eval_function)


class Data:
    def __init__(self, root: Path | None, tier: Tier) -> None:
        """With no root, the published data is downloaded."""
        self.root = (root or download.download(REPOSITORY, REVISION, _FILES, HASHES)).absolute()
        self.tier = tier
        self.trajectories = self.root / "trajectories.jsonl"
        self._haystack_name = f"haystacks/lme_v2_{tier}.json"
        for name in (*HASHES, self._haystack_name):
            if not (self.root / name).is_file():
                raise UsageError(f"{self.root} is not LME-V2's data folder: it has no {name}.")
        self.questions = _read_questions(self.root / "questions.jsonl")
        self.haystacks = read_json(self.root / self._haystack_name, dict[str, list[str]])

    @cached_property
    def hashes(self) -> dict[str, str]:
        return {name: download.sha256(self.root / name) for name in (*HASHES, self._haystack_name)}

    @property
    def is_published(self) -> bool:
        return HASHES.items() <= self.hashes.items()

    @property
    def scope_name(self) -> str:
        return f"lme-v2-{self.hashes['trajectories.jsonl'][:12]}"

    @property
    def default_store(self) -> Path:
        return download.cache_folder() / self.scope_name

    def image(self, question: Question) -> Path | None:
        return self.root / question.image if question.image else None

    def select(
        self, domain: Domain | None, ids: Sequence[str], limit: int | None, labelled: bool = False
    ) -> list[Question]:
        """In the file's order. Each of `ids` may hold several, between commas."""
        chosen = [q for q in self.questions if domain in (None, q.domain)]
        if wanted := {id.strip() for each in ids for id in each.split(",")} - {""}:
            if unknown := sorted(wanted - {q.id for q in chosen}):
                raise UsageError(f"The {domain or 'LME-V2'} data has no question {unknown[0]!r}.")
            chosen = [q for q in chosen if q.id in wanted]
        chosen = [q for q in chosen if q.evidence or not labelled][:limit]
        if not chosen:
            kind = " with `evidence` labels, which --evidence-only needs" if labelled else ""
            raise UsageError(f"The selection has no question{kind}.")
        for question in chosen:
            if not self.haystacks.get(question.id):
                raise UsageError(f"{self._haystack_name} has no haystack for {question.id!r}.")
            if (image := self.image(question)) and not image.is_file():
                raise UsageError(f"The image of question {question.id!r} is missing: {image}.")
        return chosen

    def needed(self, questions: Sequence[Question]) -> list[str]:
        return sorted({id for question in questions for id in self.haystacks[question.id]})

    def ingest(
        self, scope: Scope, questions: Sequence[Question], progress: Callable[[Report], None]
    ) -> Report:
        """Nearly free the second time."""
        screenshots.lay_out(self.root)
        with indexing(scope):
            report = ingest(scope, [self.trajectories], progress=progress)
        if report.problems:
            raise RunbookError(f"The data is damaged: {report.problems[0].rstrip('.')}.")
        if missing := [id for id in self.needed(questions) if not scope.find(id)]:
            raise RunbookError(f"A haystack names {missing[0]!r}, which {self.trajectories} lacks.")
        return report


def _read_questions(path: Path) -> list[Question]:
    questions = read_rows(path, Question, "a question")
    ((id, count),) = Counter(question.id for question in questions).most_common(1)
    if count > 1:
        raise RunbookError(f"{count} questions of {path} have the id {id!r}.")
    return questions
