"""What a model is told before its first turn: the workflow, the question and the best evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from runbook.evidence import fast
from runbook.evidence.inquiry import Inquiry
from runbook.kit import Kit
from runbook.llm import Image, Part
from runbook.recalled import AGENT_MARK
from runbook.search.ranking import pick
from runbook.search.views import one_line

# With the instructions and the tools, these come to under 12,000 tokens.
CANDIDATE_CHARACTERS = 30_000
DIRECTORY_CHARACTERS = 3_000
DIRECTORY_PICKS = 100


@dataclass
class Briefing:
    instructions: str
    message: str
    image: Image | None

    @property
    def parts(self) -> list[Part]:
        return [self.message, self.image] if self.image else [self.message]


def template_context(inquiry: Inquiry, kit: Kit, agent: str) -> dict[str, Any]:
    """What every template of the kit can use. `agent` is quick, builtin, codex or outside."""
    haystack = inquiry.haystack
    return {
        "question": inquiry.text,
        "has_image": inquiry.image is not None,
        "agent": agent,
        "helpers": kit.helpers,
        "max_states": inquiry.max_states,
        "trajectory_count": len(haystack.ids),
        "state_count": len(haystack),
        "has_pages": bool(haystack.is_page.any()),
        "has_logs": not haystack.is_page.all(),
    }


def workflows(kit: Kit, context: dict[str, Any]) -> dict[str, str]:
    """The general one first. One that renders to nothing does not apply to this haystack."""
    paths = sorted(kit.paths("workflows"), key=lambda path: path != "workflows/general.md")
    return {path: text for path in paths if (text := kit.render(path, **context))}


def brief(inquiry: Inquiry, kit: Kit, agent: str, notes: Sequence[str] = ()) -> Briefing:
    context = template_context(inquiry, kit, agent)
    context["workflows"] = list(workflows(kit, context).values())
    context["manifests"] = kit.paths("manifests")
    room = max(CANDIDATE_CHARACTERS - len(inquiry.text) - sum(map(len, notes)), 8000)
    sections = fast.sections(inquiry, room, numbered=True)
    titles = {excerpt.view.step.title for section in sections for excerpt in section.excerpts}
    message = kit.render(
        "workflows/prompts/first-message.md",
        candidates=[section.text for section in sections],
        other_pages=[] if agent == "quick" else _directory(inquiry, titles),
        notes=notes,
        **context,
    )
    instructions = kit.render("workflows/prompts/instructions.md", **context)
    image = Image.open(inquiry.image) if inquiry.image else None
    return Briefing(f"{instructions}\n\n{AGENT_MARK}", message, image)


def _directory(inquiry: Inquiry, known_titles: set[str]) -> list[str]:
    """The next best pages by title, for a question whose words are not the page's."""
    haystack = inquiry.haystack
    picks = pick(haystack, inquiry.scores, DIRECTORY_PICKS, least_gain=0)
    states = [state for state, _ in picks if haystack.is_page[state]]
    entries: dict[str, str] = {}
    room = DIRECTORY_CHARACTERS
    for state, step in zip(states, haystack.steps(states), strict=True):
        if step.title not in known_titles and step.title not in entries:
            entry = "{}:{} {}".format(*haystack.place(state), one_line(step.title, 42))
            if (room := room - len(entry) - 1) < 0:
                break
            entries[step.title] = entry
    return list(entries.values())
