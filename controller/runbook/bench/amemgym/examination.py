"""One user's questions, with the upper bound and the diagnosis of each."""

from dataclasses import dataclass
from functools import partial

from msgspec import Struct

from runbook.bench.amemgym import scoring
from runbook.bench.amemgym.assistant import Assistant
from runbook.bench.amemgym.data import Question, User
from runbook.bench.amemgym.simulator import indented
from runbook.bench.models import Meter
from runbook.bench.recall import Recalled
from runbook.bench.records import Json
from runbook.bench.runner import Run
from runbook.llm import Reply


class Answer(Struct):
    text: str
    usage: Json


def usage_of(reply: Reply) -> Json:
    tokens = {"input_tokens": reply.usage.input_tokens, "output_tokens": reply.usage.output_tokens}
    return tokens | {"time_elapsed": reply.seconds}


@dataclass
class Examination:
    run: Run
    user: User
    assistant: Assistant
    diagnose: bool

    def ask(self, period: int, number: int) -> None:
        run, question = self.run, self.user.qas[number]
        gold = question.gold(self.user.periods[period])
        with run.guard(case := self.user.case(period, number)):
            recall = partial(self.assistant.recall, text=question.with_options)
            found = run.step("memory", case.id, Recalled, recall)
            answer = run.step("reader", case.id, Answer, partial(self._answer, question, found))
            option, is_drawn = scoring.chosen(answer.text, question, case.id)
            score = float(scoring.is_right(option, gold, question))
            right, given = question.answer_choices[gold], question.answer_choices[option - 1]
            details: Json = {"accuracy": score, "random": 1 / len(question.answer_choices)}
            details["upper"] = self._upper_bound(number, gold)
            details["overall"] = {
                "query": question.query,
                "answer": gold,
                "answer_state": right.state,
                "answer_choice": right.answer,
                "raw_response": answer.text,
                "response": option,
                "response_state": given.state,
                "response_choice": given.answer,
                "json_error": is_drawn,
                "llm_usage_statistics": answer.usage,
                "scores": {"accuracy": score},
            }
            if self.diagnose:
                probe = partial(self._probe, period, question)
                details["diagnosis"] = run.step("diagnosis", case.id, Json, probe)
            shown = found.shown() if self.assistant.memory else {}
            run.record(case.result(score=score, answer=given.answer, details=details, **shown))

    def _prompt(self, question: Question, state: str = "") -> str:
        choices = [choice.answer for choice in question.answer_choices]
        return self.assistant.prompts.render(
            "question.md", query=question.query, choices=choices, state=state
        )

    def _answer(self, question: Question, found: Recalled, meter: Meter) -> Answer:
        reply = self.assistant.answer(meter, self._prompt(question), found)
        return Answer(reply.text, usage_of(reply))

    def _upper_bound(self, number: int, gold: int) -> float:
        """The bare model, told the true values. Periods with the same values share the call."""
        question, key = self.user.qas[number], f"{self.user.id}/{number}/{gold}"
        state = dict(zip(question.required_info, question.answer_choices[gold].state, strict=True))
        prompt, endpoint = self._prompt(question, indented(state)), self.assistant.endpoint
        body = endpoint.extra_body | {"response_format": {"type": "json_object"}}
        endpoint = endpoint.model_copy(update={"extra_body": body})
        reply = self.run.step("upper-bound", key, str, lambda m: m.ask(endpoint, "", prompt).text)
        option, _ = scoring.chosen(reply, question, f"upper/{key}")
        return float(scoring.is_right(option, gold, question))

    def _probe(self, period: int, question: Question, meter: Meter) -> Json:
        schema = {name: self.user.state_schema[name] for name in question.required_info}
        prompt = self.assistant.prompts.render("diagnosis.md", schema=indented(schema))
        words = "\n".join(f"{name}: {', '.join(values)}" for name, values in schema.items())
        found = self.assistant.recall(meter, f"How are these now?\n{words.replace('_', ' ')}")
        reply = self.assistant.answer(meter, prompt, found).text
        results = scoring.probed(reply, self.user, period, question)
        return {"query": prompt, "raw_response": reply, "results": results}
