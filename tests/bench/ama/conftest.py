import json

import pytest

ROOMS = ["cellar", "attic", "garden", "library", "kitchen", "stable"]


def episode(id, domain, types):
    steps = [
        {"turn_idx": n, "action": f"enter {room}", "observation": f"The {room} holds key K{id}{n}."}
        for n, room in enumerate(ROOMS)
    ]
    pairs = [
        {
            "question": f"In episode {id}, which key was in the {ROOMS[n]}?",
            "answer": f"Key K{id}{n}, at step {n}.",
            "question_uuid": f"uuid-{id}-{n}",
            "type": type,
        }
        for n, type in enumerate(types)
    ]
    about = {"episode_id": id, "task": "Find the keys.", "domain": domain, "task_type": "house"}
    return about | {"trajectory": steps, "qa_pairs": pairs}


@pytest.fixture
def episodes():
    return [episode(1, "Game", "AAAB"), episode(2, "WEB", "AD")]


@pytest.fixture
def data(tmp_path, episodes):
    file = tmp_path / "episodes.jsonl"
    file.write_text("".join(json.dumps(each) + "\n" for each in episodes))
    return file


@pytest.fixture
def real(shared):
    return shared / "data/ama-bench/open_end_qa_set.jsonl.xz"
