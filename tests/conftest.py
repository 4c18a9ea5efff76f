import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the shared data is not beside the checkout, in ../shared")
    return SHARED


@pytest.fixture(autouse=True)
def isolated_settings(tmp_path_factory, monkeypatch):
    """Keep the developer's own store, config file and keys out of every test."""
    for name in list(os.environ):
        if name.startswith(("RUNBOOK_", "OPENAI_")) and name != "RUNBOOK_BASE_IMAGE":
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    (home / "config.toml").touch()
    monkeypatch.setenv("RUNBOOK_CONFIG", str(home / "config.toml"))
    monkeypatch.setenv("RUNBOOK_STORE", str(home / "store"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI provides everything that tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("REQUIRE_ALL_TESTS"):
        report.outcome = "failed"
        report.longrepr = f"REQUIRE_ALL_TESTS is set, but the test was skipped: {report.longrepr}"
    return report
