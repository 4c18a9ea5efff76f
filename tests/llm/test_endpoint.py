import pytest

from runbook.llm import Endpoint, ModelError, ask, probe
from tests.support.scripted_model import Say, ScriptedModel

CANARY = "canary-from-the-environment"


@pytest.fixture
def model():
    with ScriptedModel(lambda request: Say("ok")) as served:
        yield served


@pytest.mark.parametrize(
    ("base_url", "is_openai"),
    [
        (None, True),
        ("https://api.openai.com/v1/", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://api.openai.com@host.example/v1", False),
        ("http://localhost:8000/v1", False),
    ],
)
def test_only_openai_gets_responses_and_the_environments_key(base_url, is_openai, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", CANARY)
    endpoint = Endpoint(model="m", base_url=base_url)  # nothing is sent in this test
    assert endpoint.resolved_api == ("responses" if is_openai else "chat")
    assert (endpoint.client().api_key == CANARY) is is_openai


def test_nothing_from_the_environment_reaches_another_server(model, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", CANARY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"authorization: {CANARY}\nX-Key: {CANARY}")
    endpoint = Endpoint(model="m", base_url=model.base_url)
    ask(endpoint, "", "hi")
    endpoint.client().responses.create(model="m", input="hi")
    assert [CANARY in str(request.headers) for request in model.requests] == [False, False]


def test_the_environments_key_goes_to_the_environments_url(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", CANARY)
    monkeypatch.setenv("OPENAI_BASE_URL", model.base_url)
    ask(Endpoint(model="m"), "", "hi")
    ask(Endpoint(model="m", api_key="given-key\n"), "", "hi")
    sent = [(request.api, request.headers["Authorization"]) for request in model.requests]
    assert sent == [("chat", f"Bearer {CANARY}"), ("chat", "Bearer given-key")]


def test_the_client_is_shared_and_the_key_is_not_shown(model):
    one, other = (Endpoint(model=name, base_url=model.base_url, api_key=CANARY) for name in "ab")
    assert one.client() is other.client()
    assert CANARY not in repr(one) + one.model_dump_json()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs a key; set OPENAI_API_KEY"),
        ({"base_url": "localhost:8000/v1"}, "not an HTTP address"),
        ({"base_url": "http://localhost:port/v1"}, "not an HTTP address"),
        ({"base_url": "http://local\thost/v1"}, "not an HTTP address"),
        ({"api_key": "“pasted”"}, "copy the key again"),
    ],
)
def test_wrong_settings_are_named_before_anything_is_sent(settings, message):
    with pytest.raises(ModelError, match=message):
        Endpoint(model="m", **settings).client()


def test_probe_finds_a_listed_model_without_calling_it():
    with ScriptedModel(None, models=["qwen:latest", "big"]) as model:
        for name in ("qwen", "big"):
            found = probe(Endpoint(model=name, base_url=model.base_url))
            assert found == f"{name} at {model.base_url} (chat API)"
        assert not model.requests
        with pytest.raises(ModelError, match=r"no model 'small'.*'big', 'qwen:latest'"):
            probe(Endpoint(model="small", base_url=model.base_url))


def test_probe_accepts_a_server_that_answers_to_any_name(model):
    assert probe(Endpoint(model="unlisted", base_url=model.base_url)).startswith("unlisted at ")
    assert model.requests[0].body["max_tokens"] == 16


def test_probe_names_a_base_url_that_lacks_its_path(model):
    with pytest.raises(ModelError, match="usually ends in /v1"):
        probe(Endpoint(model="m", base_url=model.base_url.removesuffix("/v1")))
