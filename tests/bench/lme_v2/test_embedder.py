import pytest

from runbook.bench.lme_v2.methods.pools import Embedder
from runbook.bench.models import Meter
from runbook.bench.tokenizer import ESTIMATE, Tokenizer
from runbook.llm import Endpoint, ModelError
from tests.bench.embeddings import embeddings
from tests.support.scripted_model import ScriptedModel


def embed(server):
    endpoint = Endpoint(model="m", base_url=server.base_url)
    return Embedder(endpoint, Tokenizer(ESTIMATE, "embedding"), 100).embed(["a", "b"], Meter())


@pytest.mark.parametrize("vector", [[], [None, None], [1, float("nan")], [0, 0], [[1, 2]], None])
def test_unusable_vectors_are_refused(vector):
    with embeddings(lambda text: vector) as server, pytest.raises(ModelError, match="embeddings"):
        embed(server)


def test_a_server_without_embeddings_is_not_blamed_for_another_api():
    with ScriptedModel(None) as model, pytest.raises(ModelError, match="not serve /embeddings"):
        embed(model)
