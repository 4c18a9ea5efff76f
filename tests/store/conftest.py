import pytest

from runbook import Memory


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "store") as memory:
        yield memory
