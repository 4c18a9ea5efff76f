"""The share of LoCoMo's evidence turns that Search returns early, through HTTP, beside BM25's.

    python -m benchmarks.locomo [FILE] [--tokens 4000] [--top-k 100]

The questions are those of categories 1 to 4. A turn counts when its words are, whole, within
the first tokens (of 4 characters) of the results' contents. No model is involved.
"""

import argparse
import re
import statistics
import tempfile
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.measuring import SHARED
from runbook.bench.aml_client import AmlClient, chunks, own_service
from runbook.bench.bm25 import Ranker, words_of
from runbook.bench.datafile import read_rows
from runbook.evidence.model import CHARACTERS_PER_TOKEN

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open", 4: "single"}


def sessions_of(conversation):
    """For each session, its messages by the ids of their turns."""
    for name, turns in conversation.items():
        if re.fullmatch(r"session_\d+", name):
            date = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
            timestamp = date.replace(tzinfo=UTC).timestamp() * 1000
            first = conversation["speaker_a"]
            yield name, {turn["dia_id"]: message_of(turn, first, timestamp) for turn in turns}


def message_of(turn, first_speaker, timestamp):
    caption = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    return {
        "role": "user" if turn["speaker"] == first_speaker else "assistant",
        "content": f"{turn['speaker']}: {turn['text'].strip()}{caption}",
        "timestamp": timestamp,
    }


def flat(text):
    return " ".join(text.split())


def measure(client, sample, top_k, characters):
    """For each question: its category, and by method which turns were found."""
    user, turns = sample["sample_id"], {}
    for name, messages in sessions_of(sample["conversation"]):
        turns |= {id: message["content"] for id, message in messages.items()}
        for number, chunk in enumerate(chunks(list(messages.values()))):
            client.add(f"{name}:chunk-{number}", user, name, chunk)
    texts = list(turns.values())
    baseline = Ranker(map(words_of, texts))
    for qa in sample["qa"]:
        # A few labels hold several ids in one string, or name no turn.
        ids = set(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))) & turns.keys()
        if qa["category"] not in CATEGORIES or not ids:
            continue
        ours = "\n".join(result.text for result in client.search(user, qa["question"], top_k))
        theirs = "\n".join(texts[place] for place in baseline.best_first(qa["question"])[:top_k])
        shown = {
            "runbook, first tokens": flat(ours[:characters]),
            "runbook, all results": flat(ours),
            "BM25, first tokens": flat(theirs[:characters]),
            "BM25, all results": flat(theirs),
        }
        found = {name: [flat(turns[id]) in text for id in ids] for name, text in shown.items()}
        yield qa["category"], found


def report(rows):
    print(f"{len(rows)} questions")
    print(f"{'':24}", *(f"{name:>12}" for name in ["turns", "by question", *CATEGORIES.values()]))
    for method in rows[0][1]:
        by_category = defaultdict(list)
        for category, found in rows:
            by_category[category] += found[method]
        shares = [
            [hit for hits in by_category.values() for hit in hits],
            [statistics.fmean(found[method]) for _, found in rows],
            *(by_category[category] for category in CATEGORIES),
        ]
        print(f"{method:24}", *(f"{statistics.fmean(each):12.1%}" for each in shares))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    default = SHARED / "data/locomo/locomo5.json.xz"
    parser.add_argument("file", type=Path, nargs="?", default=default)
    parser.add_argument("--tokens", type=int, default=4000)
    parser.add_argument("--top-k", type=int, default=100)
    arguments = parser.parse_args()
    samples = read_rows(arguments.file, dict, "a conversation")
    limits = arguments.top_k, arguments.tokens * CHARACTERS_PER_TOKEN
    with (
        tempfile.TemporaryDirectory() as scratch,
        own_service(Path(scratch, "store")) as (url, _),
        AmlClient(url, attempts=1) as client,
    ):
        report([row for sample in samples for row in measure(client, sample, *limits)])


if __name__ == "__main__":
    main()
