"""Tries a kit on a small sample: renders each template, and runs each helper in a sandbox."""

import re
import shlex
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from runbook.agents import briefing
from runbook.agents.crew import Crew
from runbook.agents.kit_sample import LOG, PAGES, QUESTION, SCREENSHOT
from runbook.agents.overviews import Overviews
from runbook.agents.trace import Trace
from runbook.evidence.inquiry import Inquiry
from runbook.kit import Fault, Kit, KitError
from runbook.search.haystack import Filter
from runbook.search.index import Index
from runbook.settings import Settings
from runbook.store import Scope, Store
from runbook_sandbox import Result, Sandbox

AGENTS = ("builtin", "quick", "codex", "outside")
PROMPTS = "workflows/prompts"
BRIEFING = (f"{PROMPTS}/instructions.md", f"{PROMPTS}/first-message.md")

_SUBMISSION = '{"note": "", "spans": [{"trajectory_id": "pages", "start_state_index": 1}]}'
_TRIALS = {
    "search": ["priority", "--phrase 'New ticket' --url new", "--regex 'Key.rror' --in log"],
    "show": ["pages:0-1", "pages:1 --lines 1-2", "log:1 --raw"],
    "changes": ["pages:1", "log:1 log:3"],
    "timeline": ["pages", "log:1-2"],
    "submit": [shlex.quote(_SUBMISSION)],
}
# As Python and as a shell name the place of an error.
_PLACE = re.compile(r'/workspace/(helpers/[^":\n]+)(?:", line |: line |: (?=\d+: ))(\d+)')
# From here up, a status says that a program could not start or was killed.
_SHELL_STATUS = 126


def check(kit: Kit, settings: Settings, progress: Callable[[str], None]) -> Iterator[Fault]:
    """The templates' faults, then the helpers'. Only the helpers need a sandbox."""
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(stack.enter_context(_scratch()))))
        scope = Scope(store, "sample")
        index = stack.enter_context(closing(Index(scope)))
        scope.put(PAGES)
        scope.put(LOG)
        inquiries = [
            replace(_inquiry(index, [PAGES.id, LOG.id], QUESTION), image=SCREENSHOT),
            _inquiry(index, [PAGES.id], "Xyzzy?"),
            _inquiry(index, [LOG.id], QUESTION),
        ]
        yield from sorted(_template_faults(kit, inquiries))

        crew = Crew(scope, settings.model_copy(update={"keep_warm": False, "learn": False}))
        stack.callback(crew.close)
        # With the default templates, so that a fault in the kit's own hides none in its helpers.
        helpers = {path: kit.files[path] for path in kit.paths("helpers")}
        crew.kit = Kit(_templates(Kit.load()) | helpers, kit.origin)
        crew.progress = progress
        with crew.workspace(inquiries[0], "outside", Trace(QUESTION, "agent")) as workspace:
            workspace.wait_until_ready()
            sandbox = workspace.sandbox
            faults = {fault for each in kit.helpers for fault in _try(kit, each.name, sandbox)}
        sandbox.close(wait=True)
        yield from sorted(faults)


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="runbook-kit-", ignore_cleanup_errors=True)


def _inquiry(index: Index, ids: list[str], question: str) -> Inquiry:
    with index.reading(Filter(frozenset(ids))) as haystack:
        assert haystack is not None
        return Inquiry(haystack, question)


def _templates(kit: Kit) -> dict[str, bytes]:
    return {path: text for path, text in kit.files.items() if not path.startswith("helpers/")}


def _template_faults(kit: Kit, inquiries: list[Inquiry]) -> set[Fault]:
    faults = set()

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except KitError as error:
            faults.add(error.fault)

    for path in _templates(kit):
        with noting():
            kit.compile(path)
    for path in set(Kit.load().paths(PROMPTS)).difference(BRIEFING):
        with noting():
            kit.render(path)
    # A briefing stops at its first fault, so each prompt is tried among sound files.
    unused = dict.fromkeys([*kit.paths("workflows"), *BRIEFING], b"")
    prompts = [
        Kit(kit.files | unused | {path: kit.files[path]}, kit.origin)
        for path in BRIEFING
        if path in kit.files
    ]
    for inquiry in inquiries:
        overviews = Overviews(inquiry.haystack, {})
        for agent in AGENTS:
            context = briefing.template_context(inquiry, kit, agent)
            for path in kit.paths("workflows"):
                with noting():
                    kit.render(path, **context)
            for path in kit.paths("manifests"):
                with noting():
                    kit.render(path, haystack=overviews, **context)
            for each in [kit, *prompts]:
                with noting():
                    briefing.brief(inquiry, each, agent, ["See pages:1."])
    return faults


def _try(kit: Kit, name: str, sandbox: Sandbox) -> Iterator[Fault]:
    path = f"helpers/{name}"
    first_line = kit.files[path].partition(b"\n")[0]
    if not first_line.startswith((b"#!", b"\x7fELF")):
        yield Fault(path, 1, "a helper starts with a line such as #!/bin/bash")
        return
    program = shlex.quote(f"/workspace/{path}")
    # A shell reads a script only as far as it runs it.
    if (
        re.search(rb"\b(ba)?sh\b", first_line)
        and (read := sandbox.run(f"bash -n {program}")).exit_code
    ):
        yield _fault(path, "reading it", read)
        return
    for arguments in _TRIALS.get(name, ["--help"]):
        result = sandbox.run(f"{program} {arguments}")
        # An unknown helper may well refuse `--help`, but must not crash on it.
        has_crashed = result.exit_code >= _SHELL_STATUS or _PLACE.search(result.output)
        if result.stopped or has_crashed or (result.exit_code and name in _TRIALS):
            yield _fault(path, f"`{name} {arguments}`", result)
            return


def _fault(path: str, trial: str, result: Result) -> Fault:
    if result.stopped:
        return Fault(path, 0, f"{trial} passed the {result.stopped} limit")
    last_words = result.output.strip().rpartition("\n")[2][:300]
    if places := _PLACE.findall(result.output):
        return Fault(places[-1][0], int(places[-1][1]), _PLACE.split(last_words)[-1].lstrip(": "))
    line = int(result.exit_code in (_SHELL_STATUS, _SHELL_STATUS + 1))
    return Fault(path, line, f"{trial} failed: {last_words or f'exit status {result.exit_code}'}")
