"""The official run folders, one for each domain, as the leaderboard's scripts take them."""

import json
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

import msgspec

from runbook.bench.folder import RunFolder, write_json
from runbook.bench.lme_v2.data import CATEGORIES, Data, Question
from runbook.bench.lme_v2.reading import Reader, Reading
from runbook.bench.lme_v2.scoring import is_unknown, parse_answer
from runbook.bench.records import Item, Json, Result
from runbook.bench.report.statistics import percentile
from runbook.bench.report.summary import Summary
from runbook.files import write_whole

_BULKY = ("memory_context", "prompt_messages", "haystack_ids")


def write_inputs(folder: Path, data: Data, questions: Sequence[Question]) -> tuple[Path, Path]:
    def row(question: Question) -> Json:
        fields = msgspec.structs.asdict(question)
        if image := data.image(question):
            fields["question"] = {"text": question.question, "image": str(image)}
        return {name: value for name, value in fields.items() if name not in ("image", "evidence")}

    files = folder / "runtime_inputs/questions.json", folder / "runtime_inputs/haystack.json"
    write_json(files[0], [row(question) for question in questions])
    write_json(files[1], {question.id: data.haystacks[question.id] for question in questions})
    return files


def remove(run: RunFolder) -> None:
    """They are made from the results, and must not outlive them."""
    for marker in list(run.path.glob("*/.made-from-results")):
        shutil.rmtree(marker.parent)


def write(run: RunFolder, data: Data, questions: Sequence[Question], reader: Reader) -> None:
    """A question with no score has no row, so the scripts refuse an incomplete run."""
    summary = Summary(run)
    plan = summary.plan
    standing = {"comparable_with_leaderboard": not summary.caveats, "caveats": summary.caveats}
    for domain in dict.fromkeys(question.domain for question in questions):
        folder = run.path / f"{plan.label}_{domain}_{data.tier}"
        write_whole(folder / ".made-from-results", b"")
        asked = [question for question in questions if question.domain == domain]
        write_inputs(folder, data, asked)
        # With no `method`, the scripts can take several of our modes as one method's points.
        arguments = {
            "domain": domain,
            "tier": data.tier,
            "model": reader.endpoint.model,
            "evaluator_model": plan.settings.get("judge", {}).get("model"),
            "settings": plan.settings,
        }
        write_json(folder / "run_args.json", arguments | plan.facts | standing)
        rows = []
        with (folder / "per_question.jsonl").open("w", encoding="ascii") as file:
            for index, question in enumerate(asked):
                if question.id in summary.scores and (result := run.result(question.id)):
                    row = _row(index, question, result, data, reader)
                    # As ASCII: the scripts split lines at U+2028 too.
                    print(json.dumps(row), file=file)
                    rows.append({name: value for name, value in row.items() if name not in _BULKY})
        first = data.haystacks[asked[0].id]
        is_shared = all(data.haystacks[question.id] == first for question in asked)
        shared = {"shared_haystack": is_shared} | (
            {"shared_haystack_ids": first} if is_shared else {}
        )
        if rows:
            write_json(folder / "aggregated_metrics.json", metrics(rows) | shared | standing)


def _row(index: int, question: Question, result: Result, data: Data, reader: Reader) -> Json:
    def logged(item: Item) -> Json:
        kind = "text" if item.type == "text" else "image_path"
        return {"type": kind, kind: item.value}

    reading, image = msgspec.convert(result.details["reading"], Reading), data.image(question)
    context, answer = result.evidence[: reading.items_kept], parse_answer(result.answer)
    system, turn = reader.messages(question, image, context)
    return {
        "index": index,
        "stream_index": index,
        "question_id": question.id,
        "question_type": question.question_type,
        "category": question.category,
        "is_abstention_problem": question.rule.judged_as == "abstention",
        "eval_function": question.eval_function,
        "question_text": question.question,
        "question_image": str(image) if image else None,
        "haystack_ids": data.haystacks[question.id],
        "memory_context": msgspec.to_builtins(context),
        "memory_query_duration_seconds": result.seconds,
        "memory_post_query_duration_seconds": 0.0,
        "memory_post_query_metadata": None,
        "memory_context_original_token_count": reading.original_tokens,
        "memory_context_token_count": reading.context_tokens,
        "memory_context_was_truncated": reading.original_tokens > reading.context_tokens,
        "prompt_messages": [
            {"role": "system", "content": system},
            {"role": "user", "content": list(map(logged, turn))},
        ],
        "answer_gold": question.answer,
        "response_raw": result.answer,
        "response_parsed_boxed": answer,
        "is_unknown": is_unknown(answer),
        "score": result.score,
        "score_bool": bool(result.score),
        "usage": {
            "prompt_tokens": reading.input_tokens,
            "completion_tokens": reading.output_tokens,
            "total_tokens": reading.input_tokens + reading.output_tokens,
        },
        "timestamp_utc": reading.time,
    }


def metrics(rows: Sequence[Json]) -> Json:
    def mean(rows: Sequence[Json], name: str) -> float | None:
        return fmean(row[name] for row in rows) if rows else None

    def cell(rows: Sequence[Json], *categories: str) -> Json:
        rows = [row for row in rows if not categories or row["category"] in categories]
        wrong = [not (row["score"] or row["is_unknown"]) for row in rows]
        return {
            "count": len(rows),
            "pct_correct": mean(rows, "score"),
            "pct_answered_wrong": fmean(wrong) if rows else None,
            "pct_unknown": mean(rows, "is_unknown"),
        }

    def timing(name: str) -> Json:
        times = [row[f"{name}_duration_seconds"] for row in rows]
        figures = {
            "avg": fmean(times),
            "p50": percentile(times, 0.5),
            "p95": percentile(times, 0.95),
        }
        figures |= {"max": max(times), "total": sum(times)}
        return {f"{figure}_seconds": value for figure, value in figures.items()}

    flawed = [row for row in rows if row["is_abstention_problem"]]
    sound = [row for row in rows if not row["is_abstention_problem"]]
    twins = {name.removesuffix("-abs"): name for name in CATEGORIES.values() if "-abs" in name}
    tokens = {name: sum(row["usage"][name] for row in rows) for name in rows[0]["usage"]}
    return {
        "overall": {
            "overall_full_set": mean(rows, "score"),
            "overall_non_abstention_only": mean(sound, "score"),
            "overall_abstention_only": mean(flawed, "score"),
            "count_all_questions": len(rows),
            "count_non_abstention": len(sound),
            "count_abstention": len(flawed),
        },
        "non_abstention_by_category": {name: cell(sound, name) for name in [*twins, "gotchas"]},
        "abstention_by_category": {name: cell(flawed, name) for name in twins.values()},
        "combined_abstention_by_category": {pair[0]: cell(rows, *pair) for pair in twins.items()},
        "abstention_overall": cell(flawed),
        "tokens": tokens | {f"avg_{name}": count / len(rows) for name, count in tokens.items()},
        "memory_context": {
            "avg_original_tokens": mean(rows, "memory_context_original_token_count"),
            "avg_final_tokens": mean(rows, "memory_context_token_count"),
            "num_truncated_sequences": sum(row["memory_context_was_truncated"] for row in rows),
        },
        "memory_query": timing("memory_query"),
        "memory_post_query": timing("memory_post_query"),
        "completed_at_utc": datetime.now(UTC).isoformat(),
    }
