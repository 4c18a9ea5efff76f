"""One HTML page that needs no other file, no network and no script."""

import base64
import io
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from runbook.bench.records import Point
from runbook.bench.report.statistics import LAFS_SECONDS, best_within, estimate
from runbook.bench.report.summary import Summary, families, footnotes, tables
from runbook.files import write_whole

# So that a browser can open a run of whole raw pages. The run folder has everything.
SHOWN_CHARACTERS = 60_000
_THUMBNAIL = (640, 640)
_QUICKEST = 0.001  # seconds; a logarithmic axis has no place for 0


class Frontier:
    """Accuracy over log latency, in the pixels of the page's chart."""

    left, right, top, bottom = 50, 760, 14, 320

    def __init__(self, runs: Sequence[Summary]) -> None:
        self.references = runs[0].plan.references
        self.ours = [(run.point, estimate([*run.scores.values()])) for run in runs if run.point]
        self.points = [*self.references, *(point for point, _ in self.ours)]
        powers = [math.log10(max(point.seconds, _QUICKEST)) for point in self.points]
        powers += map(math.log10, LAFS_SECONDS) if self.references else []
        self._first = math.floor(min(powers, default=0))
        self._last = math.ceil(max(powers, default=0) + 0.1)
        self.ticks = [10.0**power for power in range(self._first, self._last + 1)]
        self.window = LAFS_SECONDS

    def x(self, seconds: float) -> float:
        share = (math.log10(max(seconds, _QUICKEST)) - self._first) / (self._last - self._first)
        return round(self.left + share * (self.right - self.left), 1)

    def y(self, percent: float) -> float:
        return round(self.bottom - percent / 100 * (self.bottom - self.top), 1)

    def steps(self, points: Sequence[Point]) -> str:
        """An SVG path of the best accuracy within each budget."""
        times = sorted(point.seconds for point in points)
        moves = (f"H{self.x(time)} V{self.y(best_within(points, time))}" for time in times)
        return f"M{self.x(times[0])} {self.bottom} {' '.join(moves)} H{self.right}"


class _Pictures:
    """Each screenshot is in the page once, however many cases show it."""

    def __init__(self) -> None:
        self._numbers: dict[str, int | None] = {}
        self.found: list[dict[str, Any]] = []

    def number(self, path: str) -> int | None:
        from PIL import Image

        if path not in self._numbers:
            self._numbers[path], small = None, io.BytesIO()
            try:
                with Image.open(path) as picture:
                    picture.thumbnail(_THUMBNAIL)
                    picture.convert("RGB").save(small, "WEBP", quality=50, method=0)
            except (OSError, ValueError, Image.DecompressionBombError):
                return None
            self._numbers[path] = len(self.found)
            self.found.append({"size": picture.size, "data": base64.b64encode(small.getvalue())})
        return self._numbers[path]


def write_page(runs: Sequence[Summary], file: Path) -> None:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["indented"] = lambda value: json.dumps(value, indent=1, ensure_ascii=False)
    page = environment.get_template("report.html").render(
        families=families(runs),
        tables=tables,
        footnotes=footnotes,
        frontier=Frontier,
        pictures=_Pictures(),
        room=SHOWN_CHARACTERS,
    )
    write_whole(file, page.encode(errors="replace"))
