import json

import pytest

STATES = [("flat", "cat"), ("farm", "cat"), ("farm", "dog"), ("flat", "dog")]


def period(number, **updates):
    told = {"home": "My home is a {} now.", "pet": "My pet is a {} now."}
    sessions = [
        {
            "query": told[name].format(value),
            "exposed_states": {name: value},
            "session_time": f"202{number}-01-0{day} 10:00:00",
        }
        for day, (name, value) in enumerate(updates.items(), 1)
    ]
    return {
        "period_end": f"202{number}-02-01",
        "state": dict(zip(told, STATES[number], strict=True)),
        "updates": {name: {"new": value} for name, value in updates.items()},
        "sessions": sessions,
    }


@pytest.fixture
def user():
    choices = [{"state": list(s), "answer": f"Plan {n}."} for n, s in enumerate(STATES, 1)]
    question = {"query": "What suits my home and pet?", "required_info": ["home", "pet"]}
    return {
        "id": "ann",
        "start_time": "2020-01-01",
        "user_profile": {"formatted_str": "Ann, a baker."},
        "state_schema": {"home": ["flat", "farm"], "pet": ["cat", "dog"]},
        "periods": [
            period(0, home="flat", pet="cat"),
            period(1, home="farm"),
            period(2, pet="dog"),
        ],
        "qas": [question | {"answer_choices": choices}],
    }


@pytest.fixture
def data(tmp_path, user):
    (file := tmp_path / "data.json").write_text(json.dumps([user], indent=1))
    return file


@pytest.fixture
def real(shared):
    return shared / "data/amemgym/data.json.xz"
