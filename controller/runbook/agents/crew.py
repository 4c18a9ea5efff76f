"""Runs the modes that use a model, and keeps what they need from one query to the next."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from runbook.agents import builtin, codex
from runbook.agents.allowance import Allowance
from runbook.agents.briefing import Briefing, brief
from runbook.agents.cache import Cache
from runbook.agents.learning import Learner, Notes
from runbook.agents.loop import Loop
from runbook.agents.overviews import Overviews, Run
from runbook.agents.seeding import seed
from runbook.agents.submission import Referee
from runbook.agents.trace import Trace
from runbook.agents.workspace import Workspace
from runbook.errors import RunbookError
from runbook.evidence.inquiry import Inquiry
from runbook.evidence.model import Evidence
from runbook.kit import Kit
from runbook.llm import Endpoint, Image, Part, Reply, ask
from runbook.settings import Mode, Settings
from runbook.store import Scope
from runbook_sandbox import Limits, Pool, SandboxError, Spec, available_backend

# One call to pick, and one to repair.
QUICK_TURNS = 2


class Crew:
    def __init__(self, scope: Scope, settings: Settings) -> None:
        self.scope, self.settings = scope, settings
        self.progress: Callable[[str], None] | None = None
        """Is told how the build of the sandbox's image is going."""
        self._learner = Learner(scope)
        self._pool: Pool | None = None
        self._lock = threading.Lock()
        self._known_runs: dict[tuple[int, int], Run] = {}

    @cached_property
    def kit(self) -> Kit:
        return Kit.load(self.settings.kit)

    @cached_property
    def endpoint(self) -> Endpoint:
        """Importing the SDK takes most of a second, so that starts now, in a thread."""
        endpoint = self.settings.endpoint()
        threading.Thread(target=__import__, args=["openai"]).start()
        return endpoint

    def prepare(self, mode: Mode) -> None:
        """Refuse wrong settings early, and start the slow things before ranking does."""
        _ = self.kit, self.endpoint
        if mode == "agent":
            try:
                self.pool().warm()
            except RunbookError:
                if not self.settings.fallback:
                    raise

    def answer(self, inquiry: Inquiry, mode: Mode, trace: Trace) -> Evidence:
        trace.setup["model"] = self.endpoint.model
        if mode == "quick":
            briefing = self.brief(inquiry, "quick", trace)
            loop = Loop(Referee(inquiry, mode, trace), trace, Allowance(self.settings, trace), {})
            return loop.run(self.endpoint, briefing, min(QUICK_TURNS, self.settings.max_turns))
        with self.workspace(inquiry, self.settings.agent, trace) as workspace:
            run = codex.run if self.settings.agent == "codex" else builtin.run
            return run(workspace, self.endpoint, self.settings)

    def learn(self, inquiry: Inquiry, evidence: Evidence, trace: Trace) -> None:
        """Returns at once. `close` waits for the notes."""
        self._learner.start(self.endpoint, self.kit, inquiry, evidence, trace)

    @contextmanager
    def workspace(self, inquiry: Inquiry, agent: str, trace: Trace) -> Iterator[Workspace]:
        """A fresh sandbox for one query, which is gone when the block ends."""
        status = self.scope.status()
        if not status:
            raise RunbookError(f"Scope {self.scope.name!r} was forgotten during the query.")
        pool = self.pool()
        trace.setup |= {"agent": agent, "sandbox": pool.spec.backend}
        briefing = self.brief(inquiry, agent, trace)
        cache = Cache(status.folder, inquiry.haystack)
        overviews = Overviews(inquiry.haystack, self._known_runs)
        with _as_our_error():
            sandbox = pool.take()
        seeding = seed(sandbox.workspace, inquiry, self.kit, agent, cache, overviews)
        try:
            with (
                _as_our_error(),
                Workspace(sandbox, seeding, briefing, inquiry, self.scope, trace) as workspace,
            ):
                yield workspace
        finally:
            if self.settings.keep_warm:
                with _as_our_error():
                    pool.warm()

    def read(
        self, reader: Endpoint, question: str, image: Path | None, evidence: Evidence
    ) -> Reply:
        """A reader model's answer, from the evidence alone."""
        parts: list[Part] = [
            item.value if item.type == "text" else Image.open(Path(item.value))
            for item in evidence.items
        ]
        parts += [f"# Question\n{question}", *([Image.open(image)] if image else [])]
        reply = ask(reader, self.kit.render("workflows/prompts/reader.md"), parts)
        if reply.cut_off or not reply.text.strip():
            fault = "was cut off in its answer" if reply.cut_off else "gave an empty answer"
            raise reader.error(f"{fault}; try again, or name another reader")
        return reply

    def pool(self) -> Pool:
        with self._lock, _as_our_error():
            if not self._pool:
                settings = self.settings
                spec = Spec(
                    backend=available_backend(settings.sandbox),
                    root=self.scope.store.sandboxes,
                    limits=Limits(seconds=settings.command_seconds, output=settings.command_output),
                    mounts=[codex.mount()] if settings.agent == "codex" else [],
                    base_image=settings.base_image,
                    progress=self.progress,
                )
                self._pool = Pool(spec)
            return self._pool

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._learner.close()

    def brief(self, inquiry: Inquiry, agent: str, trace: Trace) -> Briefing:
        with trace.timing("briefing"):
            notes = Notes(self.scope).relevant(inquiry) if self.settings.learn else []
            briefing = brief(inquiry, self.kit, agent, notes)
        trace.setup |= self.kit.identity()
        trace.instructions, trace.first_message = briefing.instructions, briefing.message
        return briefing


@contextmanager
def _as_our_error() -> Iterator[None]:
    try:
        yield
    except SandboxError as error:
        raise RunbookError(str(error)) from error
