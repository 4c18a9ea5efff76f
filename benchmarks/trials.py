"""Blind trials: one outside model plays the agent, and a second reads its evidence.

    python -m benchmarks.trials draw DIR [--seed N] [--skip N] [--count N] [--extra FILE]
    runbook workspace start ...      as DIR/asked/N.sh has it, with --mode agent or quick
    runbook workspace submit --json ... > DIR/MODE/N.json
    python -m benchmarks.trials sheets DIR MODE     writes DIR/MODE/N.md, for the reader
    (the reader writes its reply to DIR/MODE/N.answer)
    python -m benchmarks.trials score DIR MODE      lists what a judge must mark, in N.verdict

Only DIR/labels.json holds answers. Neither model may open it.
"""

import argparse
import json
import random
import shlex
from itertools import chain, zip_longest
from pathlib import Path
from statistics import mean

from benchmarks.coverage import WEB, ingest_by_domain, part_of
from benchmarks.measuring import read_lines
from runbook import Evidence, Memory
from runbook.bench.lme_v2.scoring import Rule, parse_answer
from runbook.evidence.model import CHARACTERS_PER_TOKEN


def drawn(seed):
    """The held-out questions, shuffled so that any run of them has each type in proportion."""
    by_type = {}
    for question in read_lines(WEB / "questions.jsonl"):
        if part_of(question) == "held-out":
            by_type.setdefault(question["question_type"], []).append(question)
    chance, placed = random.Random(seed), []
    for questions in by_type.values():
        chance.shuffle(questions)
        placed += [((n + chance.random()) / len(questions), q) for n, q in enumerate(questions)]
    return [question for _, question in sorted(placed, key=lambda pair: pair[0])]


def draw(options):
    folder, store = options.folder, store_of(options)
    (folder / "asked").mkdir(parents=True)
    if not store.exists():
        ingest_by_domain(store)
    chosen = drawn(options.seed)[options.skip : options.skip + options.count]
    extra = read_lines(options.extra) if options.extra else []
    questions = list(filter(None, chain.from_iterable(zip_longest(chosen, extra))))
    (folder / "labels.json").write_text(json.dumps(questions))
    for number, question in enumerate(questions):
        command = ["runbook", "workspace", "start", question["question"], "--store", str(store)]
        command += ["--scope", question["domain"]]
        command += ["--image", image_of(question)] if question["image"] else []
        (folder / f"asked/{number}.sh").write_text(f'{shlex.join(command)} "$@"\n')


def store_of(options):
    """Rounds in one folder share a store."""
    return options.folder.parent / "store"


def image_of(question):
    return question["image"] and str(WEB / question["image"])


def cases(options):
    """Each question, with the stem of its files."""
    (options.folder / options.mode).mkdir(exist_ok=True)
    for number, question in enumerate(json.loads((options.folder / "labels.json").read_text())):
        yield question, options.folder / options.mode / str(number)


def sheets(options):
    for question, stem in cases(options):
        if options.mode == "fast":
            with Memory(store_of(options), question["domain"]) as memory:
                found = memory.query(question["question"], image_of(question), "fast")
            stem.with_suffix(".json").write_text(found.model_dump_json())
        evidence = Evidence.model_validate_json(stem.with_suffix(".json").read_text())
        parts = [i.value if i.type == "text" else f"[image: {i.value}]" for i in evidence.items]
        parts += ["# Question", question["question"]]
        parts += [f"[image: {image_of(question)}]"] if question["image"] else []
        stem.with_suffix(".md").write_text("\n\n".join(["# Memory", *parts]))


def is_right(question, stem):
    """None until a judge has written 1 or 0."""
    rule, reply = Rule.parse(question["eval_function"]), stem.with_suffix(".answer").read_text()
    if not rule.judged_as:
        return rule.matches(parse_answer(reply), question["answer"])
    verdict = stem.with_suffix(".verdict")
    if verdict.exists():
        return verdict.read_text().strip() == "1"
    print(f"## {verdict} ({rule.judged_as})\nQuestion: {question['question']}")
    print(f"Reference: {question['answer']}\nReply: {reply}\n")
    return None


def score(options):
    marks, figures = {}, []
    for question, stem in cases(options):
        marks[stem.name] = is_right(question, stem)
        evidence = Evidence.model_validate_json(stem.with_suffix(".json").read_text())
        trace = json.loads(Path(evidence.trace).read_text())
        first = len(trace.get("instructions", "")) + len(trace.get("first_message", ""))
        figures.append(
            {
                "model calls": len(trace.get("turns", ())),
                "input tokens": evidence.usage.get("input_tokens", 0),
                "first message's tokens": first / CHARACTERS_PER_TOKEN,
                "evidence's tokens": len(evidence.text) / CHARACTERS_PER_TOKEN,
            }
        )
    if None not in marks.values():
        wrong = [name for name, mark in marks.items() if not mark]
        print(f"right: {len(marks) - len(wrong)} of {len(marks)}; wrong: {' '.join(wrong)}")
        for name in figures[0]:
            values = [each[name] for each in figures]
            print(f"{name}: mean {mean(values):.2f}, most {max(values):.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    steps = {step.__name__: step for step in (draw, sheets, score)}
    parser.add_argument("step", choices=steps)
    parser.add_argument("folder", type=lambda name: Path(name).absolute())
    parser.add_argument("mode", nargs="?", choices=["fast", "quick", "agent"], default="agent")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--skip", type=int, default=0, help="questions of earlier rounds")
    parser.add_argument("--count", type=int, default=24)
    parser.add_argument("--extra", type=Path, help="more questions, in the same form")
    options = parser.parse_args()
    steps[options.step](options)


if __name__ == "__main__":
    main()
