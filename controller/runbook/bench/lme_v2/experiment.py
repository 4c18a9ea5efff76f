"""One run: a method's evidence for each question, then its coverage, or a reading and a score."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

import msgspec

from runbook.bench.lme_v2 import coverage, official, reading
from runbook.bench.lme_v2.data import Data, Question
from runbook.bench.lme_v2.methods import Ask, Method, Recipe
from runbook.bench.lme_v2.reading import Judge, Reader, Reading, Verdict
from runbook.bench.lme_v2.scoring import is_unknown, parse_answer
from runbook.bench.models import address_of
from runbook.bench.recall import Recalled
from runbook.bench.records import Case, Json, Plan, Point
from runbook.bench.runner import Job, Run
from runbook.bench.tokenizer import is_model
from runbook.ingest import Report

# The paper's accuracy in percent, at its mean seconds for a query.
FRONTIERS = {
    "small": [
        Point("RAG + notes", 51.0, 0.2),
        Point("AgentRunbook-R", 58.6, 26.9),
        Point("AgentRunbook-C", 74.9, 108.3),
        Point("Codex", 69.9, 177.2),
    ],
    "medium": [
        Point("RAG + notes", 45.9, 0.3),
        Point("AgentRunbook-R", 57.0, 25.8),
        Point("AgentRunbook-C", 70.1, 139.9),
        Point("Codex", 68.7, 185.8),
    ],
}


@dataclass
class Experiment:
    data: Data
    questions: list[Question]
    recipe: Recipe
    method: Method
    reader: Reader | None
    """Without one, the evidence is scored against the questions' labels."""
    judge: Judge | None
    has_official_prompts: bool

    def plan(self) -> Plan:
        data, method = self.data, self.method
        memory = {"method": self.recipe.label, "tier": data.tier, "data": data.hashes}
        settings = {"memory": memory | method.describe()}
        facts: Json = {"data": str(data.root), "store": str(self.recipe.store)}
        facts["scope"] = self.recipe.scope
        for stage, role in (("reader", self.reader), ("judge", self.judge)):
            if role:
                settings[stage] = role.describe()
                facts[f"{stage}_address"] = address_of(role.endpoint)
        if not self.reader:
            settings["coverage"] = {"budget": self.recipe.budget}
        return Plan(
            "lme-v2",
            self.recipe.label,
            settings,
            metric="accuracy" if self.reader else "coverage",
            facts=facts,
            caveats=list(self._caveats()),
            references=FRONTIERS[data.tier] if self.reader else [],
        )

    def execute(self, run: Run, ray_address: str | None) -> None:
        def ingesting(report: Report) -> None:
            run.announce("ingest (MB)", report.bytes_done >> 20, report.bytes_total >> 20)

        official.remove(run.folder)
        unasked = [q for q in self.questions if not run.folder.step_file("memory", q.id).exists()]
        report = self.data.ingest(self.method.memory.scope, self.questions, ingesting)
        if report.missing_images:
            run.plan.caveats.append(
                f"{report.missing_images} screenshots are missing from the data"
            )
        with ExitStack() as stack:
            recall = self.method.recall
            if unasked:
                self.method.prepare(run, self.data.needed(unasked))
                if ray_address:
                    from runbook.bench.lme_v2.cluster import Cluster

                    run.announce("sending the store to the cluster")
                    recall = stack.enter_context(closing(Cluster(ray_address, self.recipe))).recall
                else:
                    run.announce("warming up")
                    self.method.warm()

            def solve(question: Question, case: Case) -> None:
                image = self.data.image(question)
                ids = self.data.haystacks[question.id]
                ask = Ask(question.question, image.read_bytes() if image else None, ids)
                found = run.step("memory", question.id, Recalled, partial(recall, ask))
                outcome = self._score(run, question, found)
                outcome["details"] |= {"spans": found.spans}
                run.record(case.result(**outcome, **found.shown()))

            cases = [(question, _case(question, self.data)) for question in self.questions]
            run.execute([Job([case], partial(solve, question, case)) for question, case in cases])
        if self.reader:
            readings = (result.details.get("reading", {}) for result in run.folder.results())
            if any(each.get("images_dropped") for each in readings):
                run.plan.caveats.append("the reader takes no images")
                run.publish({})
            official.write(run.folder, self.data, self.questions, self.reader)

    def _score(self, run: Run, question: Question, found: Recalled) -> Json:
        if not self.reader:
            gaps = coverage.gaps(question.evidence or [], found, self.recipe.budget)
            return {"score": float(not gaps), "details": {"missing": gaps}}
        read = partial(self.reader.read, question, self.data.image(question), found.items)
        said = run.step("reader", question.id, Reading, read)
        answer = parse_answer(said.reply)
        details = {"parsed": answer, "reading": msgspec.to_builtins(said) | {"reply": ""}}
        if is_unknown(answer):
            is_right = False
        elif question.rule.judged_as:
            assert self.judge
            judge = partial(self.judge.judge, question, said.reply)
            verdict = run.step("judge", question.id, Verdict, judge)
            is_right, details["judge"] = verdict.is_right, verdict.reply
        else:
            is_right = question.rule.matches(answer, question.answer)
        return {"score": float(is_right), "answer": said.reply, "details": details}

    def _caveats(self) -> Iterator[str]:
        if not self.data.is_published:
            yield "the data is not the published set"
        if len(self.questions) < len(self.data.questions):
            yield f"a subset, {len(self.questions)} of {len(self.data.questions)} questions"
        if not (reader := self.reader):
            yield "coverage of the evidence is not accuracy"
            return
        if not self.has_official_prompts:
            yield "the prompts are not the official ones"
        if not is_model(reader.endpoint.model, reading.READER):
            yield f"the reader is {reader.endpoint.model}"
        elif not is_model(reader.tokenizer.name, reading.READER):
            yield f"the reader's tokenizer is `{reader.tokenizer.name}`"
        sampling = reader.endpoint.model_dump(include=set(reading.READER_SAMPLING))
        if (sampling, reader.context_tokens) != (reading.READER_SAMPLING, reading.CONTEXT_TOKENS):
            yield "the reader's settings are not the paper's"
        if self.judge and not is_model(self.judge.endpoint.model, reading.JUDGE):
            yield f"the judge is {self.judge.endpoint.model}"


def _case(question: Question, data: Data) -> Case:
    groups = {
        "ability": question.category.removesuffix("-abs"),
        "premise": "false" if question.category.endswith("-abs") else "true",
        "domain": question.domain,
    }
    image = data.image(question)
    return Case(
        question.id, question.question, question.answer, groups, str(image) if image else None
    )
