import random

import psutil

from benchmarks.aml_load import Load
from runbook.bench.threads import in_threads
from runbook.serve.aml.app import build
from runbook.serve.aml.users import Users
from runbook.store import Store
from tests.support.aml import said, served


def test_every_acknowledged_add_is_there_once_after_a_kill_under_load(tmp_path):
    load, store = Load(users=30, adders=8, searchers=24), tmp_path / "store"
    load.run(store, kill_after=45)
    assert 45 <= len(load.acknowledged) < 90
    assert not load.faults(store)

    load.run(store)
    assert len(load.acknowledged) == 90
    assert not load.faults(store)
    assert set(load.statuses) == {200}
    assert set(load.owners) == {True}


def test_users_are_closed_and_deleted_while_others_use_them(tmp_path):
    def visit(number):
        user = f"user{random.Random(number).randrange(12)}"
        client.add(str(number), user, "s", [said(f"parrot of {user}.")])
        assert all(f"{user}." in result.text for result in client.search(user, "parrot"))
        if number % 7 == 0:
            assert client.send("/delete", {"user_id": user}).status_code == 200

    with served(build(Users(Store(tmp_path / "store"), most_open=3))) as client:
        in_threads(range(100), visit, 12)
        visit(100)  # the last users to be open may all have been deleted
        paths = {file.path for file in psutil.Process().open_files()}
    assert (
        1
        <= sum(
            path.startswith(f"{tmp_path}/store/derived") and path.endswith(".db") for path in paths
        )
        <= 3
    )
