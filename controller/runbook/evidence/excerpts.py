"""The part of a state that evidence quotes, and how it is written."""

from bisect import bisect
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from urllib.parse import unquote

from runbook.search.blocks import Part, unwrapped
from runbook.search.haystack import Haystack
from runbook.search.views import View, one_line

GONE_CHARACTERS = 160
THOUGHT_CHARACTERS = 600
THOUGHT_MARGIN = 50


def fold(text: str) -> str:
    return " ".join(text.casefold().split())


@dataclass(eq=False)
class Excerpt:
    state: int
    id: str
    index: int
    view: View
    day: str
    """The date in its run's heading."""
    weight: float = 1
    chosen: set[int] = field(default_factory=set)
    """The lines to quote, from 0."""
    asked: set[int] | None = None
    """The lines that an agent narrowed the state to."""
    quoted: set[int] = field(default_factory=set)
    """The lines that an agent's note quotes."""
    lead: str = ""
    """Text to put before the header."""
    caption: str = ""
    """What the state is to its story, such as the fix."""
    thoughts: list[str] = field(default_factory=list)
    """The parts of the thought to show."""

    @classmethod
    def of(cls, haystack: Haystack, state: int, weight: float = 1) -> "Excerpt":
        view = haystack.view(state)
        is_dated = view.step.time and view.step.kind != "page"
        started = haystack.head(int(haystack.runs[state])).started if is_dated else None
        day = f"{started:%Y-%m-%d}" if started else ""
        return cls(state, *haystack.place(state), view, day, weight)

    @property
    def citation(self) -> str:
        return f"{self.id}:{self.index}"

    @property
    def is_page(self) -> bool:
        return self.view.step.kind == "page"

    @cached_property
    def lines(self) -> list[str]:
        return self.view.lines()

    @cached_property
    def ranges(self) -> list[range]:
        """Each block's lines."""
        ranges, start = [], 0
        for _, text in self.view.blocks:
            ranges.append(range(start, start := start + text.count("\n") + 1))
        return ranges

    @property
    def command(self) -> str:
        """The first line of a log's action. An output means little without it."""
        return self.lines[0] if self.lines and self.view.blocks[0][0] == Part.ACTION else ""

    @cached_property
    def shown_lines(self) -> list[str]:
        """Its lines as they are written, with a prompt before a shell's command."""
        if self.command and self.view.step.operation == "run":
            return [f"$ {self.command}", *self.lines[1:]]
        return self.lines

    @cached_property
    def header(self) -> str:
        step = self.view.step
        if not self.is_page:
            time = step.time[:16].replace("T", " ").removeprefix(f"{self.day} ")
            remarks = [self.caption, "FAILED" if step.error else "", time]
            return " · ".join(
                filter(None, [f"### {self.citation}", one_line(step.title, 60), *remarks])
            )
        address = one_line(unquote(step.url).partition("://")[2] or step.url, 60)
        lines = [
            " · ".join(
                filter(
                    None, [f"## {self.citation}", one_line(step.title, 80), address, self.caption]
                )
            )
        ]
        if step.action:
            place = f" on '{one_line(self.view.came_from, 36)}'" if self.view.came_from else ""
            # An action that timed out has often worked all the same.
            verb = "reported" if self.view.came_from or self.view.appeared else "FAILED"
            failure = f", which {verb}: {one_line(step.error, 100)}" if step.error else ""
            lines.append(f"after: {one_line(step.action, 120)}{place}{failure}")
        elif step.error:
            lines.append(f"error: {one_line(step.error, 100)}")
        return "\n".join(lines)

    def beyond_header(self) -> list[str]:
        """A page's action, error and address, whole, where the header has only their start."""
        if not self.is_page:
            return []
        step = self.view.step
        facts = {"action": step.action, "error": step.error, "url": unquote(step.url)}
        cut = {name: fact for name, fact in facts.items() if fact not in self.header}
        return [f"{name}: {one_line(fact, 2000)}" for name, fact in cut.items()]

    def lines_with(self, phrase: str) -> list[list[int]]:
        """Where a folded phrase stands: on one line or, failing that, across two."""
        lines = self.lines
        return [[n] for n, line in enumerate(lines) if phrase in fold(line)] or [
            [n, n + 1] for n in range(len(lines) - 1) if phrase in fold(unwrapped(lines[n : n + 2]))
        ]

    def show_thought(self, phrase: str = "") -> None:
        """Its start, or a folded phrase of it with a little on each side."""
        thought = " ".join(self.view.thought.split())
        if thought and not any(phrase in fold(part) for part in self.thoughts):
            start = max(fold(thought).find(phrase) - THOUGHT_MARGIN, 0)
            length = len(phrase) + 2 * THOUGHT_MARGIN if phrase else THOUGHT_CHARACTERS
            self.thoughts.append("…" * bool(start) + one_line(thought[start:], length))

    def write(self, elsewhere: Mapping[str, str], *, numbered: bool = False) -> str:
        """`elsewhere` gives, for a block's text, the citation under which it is quoted."""
        head = [self.lead, self.header] if self.lead else [self.header]
        if numbered and self.view.step.images:
            head.append("(has a screenshot)")
        return "\n".join(head + self.body(elsewhere, numbered=numbered))

    def body(self, elsewhere: Mapping[str, str], *, numbered: bool = False) -> list[str]:
        shown = self.chosen | (self._enclosing() if self.is_page else set())
        shown |= {0} if self.chosen and self.command else set()
        appeared = set(self.view.appeared)
        written = [f"thought: {part}" for part in self.thoughts]
        for is_shown, run in groupby(range(len(self.lines)), shown.__contains__):
            numbers = list(run)
            # A marker would be no shorter than such a line.
            if is_shown or (len(numbers) == 1 and len(self.lines[numbers[0]]) < 16):
                for number in numbers:
                    lead = f"{number + 1}|" if numbered else ""
                    written.append(lead + self._marked(number, number in appeared))
            else:
                written.append(self._gap(numbers, elsewhere))
        if self.view.gone and (appeared & self.chosen or not appeared):
            gone = one_line(" · ".join(self.view.gone), GONE_CHARACTERS)
            written.append(f"gone since state {self.index - 1}: {gone}")
        return written

    def _marked(self, number: int, is_new: bool) -> str:
        line = self.shown_lines[number]
        return line.replace(line.lstrip(), f"+ {line.lstrip()}", 1) if is_new else line

    def _gap(self, numbers: list[int], elsewhere: Mapping[str, str]) -> str:
        """Says how many lines are left out, and how many of them are quoted under one state."""
        start = bisect(self.ranges, numbers[0], key=attrgetter("start")) - 1
        stop = bisect(self.ranges, numbers[-1], key=attrgetter("start"))
        places = Counter[str]()
        blocks = zip(self.view.blocks[start:stop], self.ranges[start:stop], strict=True)
        for (part, text), lines in blocks:
            if text in elsewhere and part != Part.CHROME:
                left_out = range(max(lines.start, numbers[0]), min(lines.stop, numbers[-1] + 1))
                places[elsewhere[text]] += len(left_out)
        del places[self.citation]
        gap = f"… {len(numbers)} line{'s' * (len(numbers) > 1)}"
        if not places:
            return gap
        ((place, count),) = places.most_common(1)
        return f"{gap}{'' if count == len(numbers) else f', {count}'} as in {place}"

    def _enclosing(self) -> set[int]:
        """The lines of the forms, menus and tables that hold the chosen ones."""
        found, inside = set(), 0
        for number in range(max(self.chosen, default=-1), -1, -1):
            if inside or number in self.chosen:
                line = self.lines[number]
                depth = len(line) - len(line.lstrip(" "))
                if number in self.chosen or depth < inside:
                    found.add(number)
                    inside = depth
        return found
