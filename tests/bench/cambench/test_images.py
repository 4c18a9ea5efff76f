import pytest

from runbook.bench.cambench import images
from runbook.errors import RunbookError
from tests.support.engines import HANG_UP, scripted_engine


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ({"errorDetail": {"message": "no space"}}, "Docker cannot pull the image task (no space)."),
        (
            HANG_UP,
            "Cannot use the image task, because the Docker engine stopped answering; "
            "start it and try again.",
        ),
    ],
)
def test_a_pull_that_fails_midway_names_its_cause(monkeypatch, tmp_path, event, expected):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    with (
        scripted_engine(monkeypatch, {"/images/create": [{"status": "Downloading"}, event]}),
        pytest.raises(RunbookError) as caught,
    ):
        images.environment_of("task")
    assert str(caught.value) == expected
