"""Whether evidence holds what a question's labels ask for. It needs no model."""

from collections.abc import Sequence
from itertools import islice

from runbook.bench.lme_v2.data import Label
from runbook.bench.recall import Recalled
from runbook.evidence.inquiry import DEFAULT_STATES
from runbook.evidence.model import CHARACTERS_PER_TOKEN


def _fold(text: str) -> str:
    return " ".join(text.casefold().split())


def gaps(labels: Sequence[Label], found: Recalled, budget: int) -> list[str]:
    """What is missing within the budget. The note does not count: a model wrote it."""
    whole = "\n".join(item.value for item in found.items if item.type == "text")
    text = _fold(whole[: budget * CHARACTERS_PER_TOKEN].replace(found.note, "", 1))
    states = (
        (span["trajectory_id"], index)
        for span in found.spans
        for index in range(span["start_state_index"], span["end_state_index"] + 1)
    )
    cited = {state for state in islice(states, DEFAULT_STATES) if _fold(state[0]) in text}
    missing = []
    for label in labels:
        missing += [f"the text {needle!r}" for needle in label.needles if _fold(needle) not in text]
        if cited.isdisjoint(label.states):
            examples = ", ".join(f"{id}:{index}" for id, index in label.states[:3])
            missing.append(f"a state such as {examples}")
    return missing
