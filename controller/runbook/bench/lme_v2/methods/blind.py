"""AgentRunbook-C as published: the agent starts blind, and the reader gets whole raw states."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from runbook.agents.briefing import Briefing, template_context, workflows
from runbook.agents.cache import file_name
from runbook.agents.crew import Crew
from runbook.agents.seeding import link, seed_kit
from runbook.agents.submission import AgentError, Referee, Submission
from runbook.agents.trace import Trace
from runbook.agents.workspace import Workspace
from runbook.bench.lme_v2.methods import raw
from runbook.bench.lme_v2.methods.method import Queried
from runbook.bench.recall import BenchMemory
from runbook.bench.runner import Run
from runbook.errors import RunbookError
from runbook.evidence.inquiry import Inquiry
from runbook.evidence.model import Evidence, Item
from runbook.files import write_whole
from runbook.kit import Kit
from runbook.llm import Image
from runbook.settings import Mode
from runbook.store import Scope
from runbook_sandbox import SandboxError

# The paper limits only the time.
PAPER_LIMITS = {"max_seconds": 1800.0, "max_turns": 200, "max_tokens": 20_000_000}
ATTEMPTS = 3


def paper_kit() -> dict[str, bytes]:
    return Kit.load(str(Path(__file__).parent / "kit")).files


class BlindAgent(Queried):
    def __init__(self, memory: BenchMemory, kit: Kit) -> None:
        super().__init__(memory, "agent")
        memory.crew = _BlindCrew(memory.scope, memory.settings)
        memory.crew.kit = kit

    def prepare(self, run: Run, ids: Sequence[str]) -> None:
        run.each("writing trajectory files", ids, self._write_file)

    def _write_file(self, id: str) -> None:
        file = raw.cache_of(self.memory.scope, "files") / _name(id)
        if file.exists():
            return
        trajectory = self.memory.get(id)
        states = [
            {"state_index": index, "text": state.observation}
            | state.model_dump(include={"url", "action", "thought"})
            | {"screenshots": [f"screenshots/{Path(image).name}" for image in state.images]}
            for index, state in enumerate(trajectory.states)
        ]
        content = trajectory.model_dump(include={"id", "goal", "outcome"}) | {"states": states}
        write_whole(file, json.dumps(content, ensure_ascii=False, indent=1).encode())


def _name(id: str) -> str:
    return f"{file_name(id).removesuffix('.txt')}.json"


class _BlindCrew(Crew):
    def answer(self, inquiry: Inquiry, mode: Mode, trace: Trace) -> Evidence:
        """As in the paper, the reader gets nothing after three failed attempts."""
        for number in range(1, ATTEMPTS + 1):
            attempt = Trace(trace.question, mode, setup=trace.setup, warnings=trace.warnings)
            try:
                return super().answer(inquiry, mode, attempt)
            except AgentError as error:
                trace.warnings.append(f"Attempt {number} failed: {error}")
            except SandboxError as error:
                raise RunbookError(str(error)) from error
            finally:
                trace.turns += attempt.turns
                trace.instructions, trace.first_message = (
                    attempt.instructions,
                    attempt.first_message,
                )
        return Evidence(mode=mode)

    @contextmanager
    def workspace(self, inquiry: Inquiry, agent: str, trace: Trace) -> Iterator[Workspace]:
        context = template_context(inquiry, self.kit, agent)
        trace.setup |= {"agent": agent} | self.kit.identity()
        trace.first_message = inquiry.text
        trace.instructions = self.kit.render(
            "workflows/prompts/instructions.md",
            workflows=workflows(self.kit, context).values(),
            manifests=self.kit.paths("manifests"),
            **context,
        )
        image = Image.open(inquiry.image) if inquiry.image else None
        briefing = Briefing(trace.instructions, trace.first_message, image)
        sandbox = self.pool().take()
        self.pool().warm()
        seeding = self._seed(sandbox.workspace, inquiry, context)
        with Workspace(sandbox, seeding, briefing, inquiry, self.scope, trace) as workspace:
            workspace.referee = _RawReferee(inquiry, trace, self.scope)
            # Our search must not answer here. Codex's relay takes `submit` before this.
            sandbox.on_request = lambda _: {"error": "Hand in your work with the `submit` tool."}
            yield workspace

    def _seed(self, folder: Path, inquiry: Inquiry, context: dict[str, Any]) -> Iterator[None]:
        haystack, files = inquiry.haystack, raw.cache_of(self.scope, "files")
        seed_kit(folder, inquiry, self.kit, context)
        runs, images = [], set()
        for run, id in enumerate(haystack.ids):
            yield
            link(str(files / _name(id)), f"{folder}/trajectories/{_name(id)}")
            steps = haystack.steps(haystack.states(run))
            runs.append({"head": haystack.head(run), "steps": steps})
            images |= {name for step in steps for name in step.images}
        for path in self.kit.paths("manifests"):
            write_whole(folder / path, self.kit.render(path, runs=runs).encode())
        for name in images:
            yield
            link(str(haystack.images.path(name)), f"{folder}/screenshots/{name}")


class _RawReferee(Referee):
    """The paper's rules: no repair, no check of quotes, and a missing span is dropped."""

    def __init__(self, inquiry: Inquiry, trace: Trace, scope: Scope) -> None:
        super().__init__(inquiry, "agent", trace)
        self._scope = scope

    def submit(self, arguments: str, *, last_chance: bool = False) -> str:
        with self._lock:
            if not self.is_done:
                try:
                    self.evidence = self._raw(Submission.model_validate_json(arguments))
                except ValidationError:
                    self.failure = AgentError("The submission is malformed.")
                except AgentError as error:
                    self.failure = error
            return str(self.failure or "Accepted.")

    def _raw(self, submission: Submission) -> Evidence:
        haystack, note = self._inquiry.haystack, submission.note.strip()
        evidence = Evidence(mode="agent", note=note)
        evidence.items += [Item(type="text", value=note)] if note else []
        room = self._inquiry.max_states
        for span in submission.spans:
            id, first, last = span.trajectory_id, span.start_state_index, span.end_state_index
            states = range(first, (first if last is None else last) + 1)
            if not states or first < 0 or (room := room - (states.stop - first)) < 0:
                raise AgentError("The submission has a malformed span, or too many states.")
            if id in haystack and states[-1] < len(haystack.states(haystack.run(id))):
                evidence.items += raw.whole_states(self._scope.get(id), states, pictured=states)
                evidence.spans.append(raw.span_of(id, states))
        return evidence
