"""The official metrics and files, and the leaderboard's submission."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import msgspec
from msgspec import Struct

from runbook.bench.ama.data import Episode
from runbook.bench.datafile import read_rows
from runbook.bench.folder import RunFolder, write_json
from runbook.bench.records import Json, Result
from runbook.errors import RunbookError
from runbook.files import write_whole

CELLS = 24
_GROUPINGS = ("task_type", "domain", "qa_type")


class Entry(Struct):
    """A line of a submission. Its fields are checked by `validate`, not converted."""

    episode_id: object
    question_uuid_list: list[str]
    answer_list: list[str]
    llm_as_judge_score_list: list[object]


def validate(path: Path, episodes: Sequence[Episode]) -> int:
    """The count of its answers. The official scorer would skip a missing one in silence."""
    entries = read_rows(path, Entry, "an entry of a submission")
    asked = {str(e.episode_id): [pair.question_uuid for pair in e.qa_pairs] for e in episodes}
    counts = Counter(str(entry.episode_id) for entry in entries)
    for entry in entries:
        id, marks = entry.episode_id, entry.llm_as_judge_score_list
        sizes = {len(entry.question_uuid_list), len(entry.answer_list), len(marks)}
        faults = {
            "has an id that is not a string": not isinstance(id, str),
            "is not in the data": str(id) not in asked,
            "comes twice": counts[str(id)] > 1,
            "has other questions than the data's": entry.question_uuid_list != asked.get(str(id)),
            "has lists of different lengths": len(sizes) > 1,
            "has a score that is not true or false": not all(isinstance(m, bool) for m in marks),
        }
        if fault := next((fault for fault, holds in faults.items() if holds), None):
            raise RunbookError(f"{path} is not a valid submission: episode {id} {fault}.")
    if missing := [id for id in asked if id not in counts]:
        raise RunbookError(
            f"{path} is not a valid submission: it lacks {len(missing)} of the {len(asked)} "
            f"episodes, such as {missing[0]}."
        )
    return sum(len(entry.answer_list) for entry in entries)


class Files:
    def __init__(self, folder: RunFolder, model: str) -> None:
        self.folder = folder
        self.name = re.sub(r"[^\w.-]", "_", model.rpartition("/")[2])[:100]
        self.submission = folder.path / "submission.jsonl"

    def remove(self) -> None:
        """So that none outlives the results that it was made from."""
        for pattern in ("answers_*.jsonl", "results_*.json", self.submission.name):
            for file in self.folder.path.glob(pattern):
                file.unlink()

    def write(self, episodes: Sequence[Episode]) -> dict[str, float | None]:
        """The headline figures. The submission is written only if every question has a score."""
        scored = {result.id: result for result in self.folder.results() if result.error is None}
        rows: list[Json] = []
        whole: list[tuple[Episode, list[Result]]] = []
        for episode in episodes:
            results = [scored.get(case.id) for case in episode.cases()]
            pairs = zip(episode.qa_pairs, results, strict=True)
            rows += [_row(episode, pair.type, result) for pair, result in pairs if result]
            whole += [(episode, list(filter(None, results)))] if all(results) else []
        if not rows:
            return {}
        plan = self.folder.plan()
        name = f"{self.name}_openend_{plan.label}"
        overall = _summary(rows)
        overall["total_questions"] = overall.pop("count")
        report: Json = {"config": plan.settings, "overall": overall}
        for key in _GROUPINGS:
            report[f"by_{key}"] = {k: _summary(group) for (k,), group in _by(rows, key).items()}
        write_json(self.folder.path / f"results_{name}.json", report | {"results": rows})
        _write_lines(self.folder.path / f"answers_{name}.jsonl", [_answers(*w) for w in whole])
        if len(whole) == len(episodes):
            _write_lines(self.submission, [_entry(*each) for each in whole])
            validate(self.submission, episodes)
        cells = [_summary(cell)["accuracy"] for cell in _by(rows, "domain", "qa_type").values()]
        of = "" if len(cells) == CELLS else f" ({len(cells)} of them)"
        return {
            f"average of the {CELLS} cells{of}": fmean(cells),
            "avg_score": overall["avg_score"],
            "F1": fmean(result.details["f1"] for result in scored.values()),
            "judge's replies with no verdict": sum(
                result.details["verdict"] is None for result in scored.values()
            ),
        }


def _row(episode: Episode, type: str, result: Result) -> Json:
    return {
        "episode_id": episode.episode_id,
        "task_type": episode.task_type,
        "domain": episode.domain,
        "task_description": episode.task,
        "question": result.question,
        "golden_answer": result.gold,
        "predicted_answer": result.answer,
        "qa_type": type,
        "score": result.details["score"],
    }


def _by(rows: list[Json], *keys: str) -> dict[tuple[str, ...], list[Json]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def _summary(rows: list[Json]) -> Json:
    scores = [row["score"] for row in rows]
    accuracy = fmean(score == 1 for score in scores)
    return {"count": len(scores), "avg_score": fmean(scores), "accuracy": accuracy}


def _answers(episode: Episode, results: list[Result]) -> Json:
    shown = ["\n\n".join(item.value for item in result.evidence) for result in results]
    trace = [f"Question {number}:\n{text}" for number, text in enumerate(shown, 1) if text]
    return {
        "episode_id": episode.episode_id,
        "answer_list": [result.answer for result in results],
        "reasoning_trace": "\n\n---\n\n".join(trace),
    }


def _entry(episode: Episode, results: list[Result]) -> Entry:
    return Entry(
        str(episode.episode_id),
        [pair.question_uuid for pair in episode.qa_pairs],
        [result.answer for result in results],
        [result.score == 1 for result in results],
    )


def _write_lines(path: Path, rows: Sequence[object]) -> None:
    write_whole(path, msgspec.json.Encoder().encode_lines(rows))
