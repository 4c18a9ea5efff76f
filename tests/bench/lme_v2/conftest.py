import pytest

from runbook.bench.folder import RunFolder
from tests.support.cli import runbook
from tests.support.lme_data import demo_data, oracle
from tests.support.scripted_model import ScriptedModel


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return demo_data(tmp_path_factory.mktemp("lme") / "data")


@pytest.fixture
def model(data):
    with ScriptedModel(oracle(data)) as scripted:
        yield scripted


class Bench:
    """Runs the command on the demo data, with every role on the scripted server."""

    def __init__(self, data, model, out):
        self.data, self.model, self.out = data, model, out

    def arguments(self, *more):
        url = self.model.base_url
        return [
            *("bench", "lme-v2", "--data", self.data, "--store", self.data.parent / "store"),
            *("--reader-model", "reader", "--reader-base-url", url),
            *("--judge-model", "judge", "--judge-base-url", url),
            *("--model", "memory", "--base-url", url),
            *("--out", self.out, "--retries", "0", *more),
        ]

    def __call__(self, *more, status=0):
        self.model.requests.clear()
        return runbook(*self.arguments(*more), status=status)

    def requests(self, role):
        return [request for request in self.model.requests if request.body["model"] == role]

    @property
    def folder(self):
        return RunFolder(self.out)

    @property
    def results(self):
        return {result.id.removeprefix("secret-"): result for result in self.folder.results()}


@pytest.fixture
def bench(data, model, tmp_path):
    return Bench(data, model, tmp_path / "run")
