import pytest

from runbook import Memory


@pytest.fixture
def holding(tmp_path):
    """Gives a memory of these trajectories."""
    with Memory(tmp_path / "store") as memory:

        def fill(*trajectories):
            for trajectory in trajectories:
                memory.insert(trajectory)
            return memory

        yield fill
