import base64
import json
import time
from contextlib import closing

import pytest

from runbook import Memory
from runbook.bench.aml_client import AmlClient, own_service
from runbook.serve.aml import names, retention
from runbook.serve.aml.app import build
from runbook.serve.aml.users import Users
from runbook.store import Store
from runbook.trajectory import State, Trajectory
from tests.support.agents import eventually, model_flags
from tests.support.aml import parts, picture, said, served
from tests.support.sandboxes import require
from tests.support.scripted_agent import span, submit
from tests.support.scripted_model import Fail, ScriptedModel

ODD_IDS = ["", " ", "a", "A", "a ", "a\0", "é", "e\u0301", "\ud800", "\udc00", "\ufffd", "../x:1"]
ODD_IDS += ["x" * 5000, "x" * 5001, names.name_of(""), "ghp_" + "a1B2" * 9]


def test_a_result_is_the_message_with_its_date_and_speaker(client, user):
    client.add("r", user, "s", [said("My parrot is called Ada.", second=0)])
    reply = client.send("/search", {"user_id": user, "query": "parrot", "top_k": 5})
    result = {"id": "s:0", "content": "2023-11-14 user: My parrot is called Ada.", "score": 1}
    result |= {"session_id": "s", "created_at": "2023-11-14T22:13:20Z"}
    assert reply.json() == {"data": [result]}


def test_any_ids_are_echoed_and_never_share_a_scope(client):
    for number, id in enumerate(ODD_IDS):
        client.add(id, id, id, [said(f"parrot number {number}")])
    for number, id in enumerate(ODD_IDS):
        (result,) = client.search(id, "parrot")
        assert (result.text, result.session_id) == (f"user: parrot number {number}", id)


def test_odd_messages_are_accepted(client, user):
    times = [0, -1, 1e30, float("nan"), "soon", "2023-05-08", True, [], 10**400, "\ud800", None]
    messages = [
        {"role": "user", "content": f"parrot {n}", "timestamp": t} for n, t in enumerate(times)
    ]
    messages += [said(""), said(None), said([]), said(parts("")), {}, said("parrot \ud800\0", "")]
    client.add("r", user, "s", messages)
    client.add("empty", user, "none", [])
    assert len(client.search(user, "parrot")) == len(times) + 1


@pytest.mark.parametrize(
    "query", ["", " ", [], '"', "NEAR(a AND", "\ud800\0", "? " * 50_000], ids=range(7)
)
def test_odd_queries_are_answered(client, user, query):
    client.add("r", user, "s", [said("My parrot is called Ada.")])
    assert all("Ada" in result.text for result in client.search(user, query))


def test_top_k_bounds_the_results_and_options_find_more(client, user):
    for number in range(30):
        client.add(f"r{number}", user, f"s{number}", [said(f"parrot number {number}")])
    client.add("r", user, "s", [said("It was a violin.")])
    assert [len(client.search(user, "parrot", k)) for k in (0, 1, 7.0, 10**30)] == [0, 1, 7, 30]
    assert not client.search(user, "Which instrument?")
    found = client.search(user, "Which instrument?", options=["A. violin", "B. drum"])
    assert [result.session_id for result in found] == ["s"]


def test_a_huge_session_id_cannot_swell_the_reply(client, user):
    session = "s" * 12 * 2**20
    client.add("r", user, session, [said(f"parrot number {n}") for n in range(5)])
    assert [result.session_id == session for result in client.search(user, "parrot")] == [True] * 2


def test_secrets_are_masked(client, user):
    client.add("r", user, "s", [said(f"The parrot's token is {ODD_IDS[-1]}")])
    (result,) = client.search(user, "parrot")
    assert ODD_IDS[-1] not in result.text


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_images_go_in_and_come_out(client, user, kind):
    for seed in range(3):
        client.add(
            f"r{seed}", user, f"s{seed}", [said(parts(f"Photo{seed}", picture(seed, kind=kind)))]
        )
    expected = parts("user: Photo1", picture(1, kind=kind))
    assert client.search(user, "photo1")[0].content == expected
    by_image = client.search(user, parts("", picture(1, kind=kind).rstrip("=")))[0]
    assert (by_image.session_id, by_image.content[1]) == ("s1", expected[1])


def test_images_keep_to_the_limits(client, user):
    large = picture(side=1700)
    body = {"request_id": "r", "user_id": user, "session_id": "s"}
    for urls in ([picture(side=1900)], [large] * 4):
        assert client.send("/add", body | {"messages": [said(parts("", *urls))]}).status_code == 413
    client.add("r", user, "s", [said(parts(f"parrot {n}", large)) for n in range(3)])
    reply = client.send("/search", {"user_id": user, "query": "parrot"})
    assert len(reply.content) < 30 * 2**20
    contents = [result["content"] for result in reply.json()["data"]]
    assert [len(content) for content in contents] == [2, 2, 1]
    assert contents[2][0]["text"].endswith("[image left out]")


def test_only_inline_images_are_taken(client, user, tmp_path):
    file = tmp_path / "private.png"
    file.write_bytes(base64.b64decode(picture().partition(",")[2]))
    fetched = []

    async def other_site(scope, receive, send):
        fetched.append(scope["type"])

    with served(other_site) as other:
        urls = [f"{other.url}/a.png", str(file), file.as_uri(), picture(kind="GIF")]
        for url in [*urls, "data:image/png;base64,AAAA", "data:image/png;base64,é"]:
            content = parts("parrot", url)
            body = {"request_id": "r", "user_id": user, "session_id": "s", "query": content}
            for path in ("/add", "/search"):
                assert client.send(path, body | {"messages": [said(content)]}).status_code == 422
    assert "http" not in fetched
    assert not client.search(user, "parrot")


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (b'{"query": "hush', 400, "not JSON"),
        (b"\xff\xfe\xfd hush", 400, "body"),
        (b"[" * 100_000, 400, "body"),
        ({"query": "hush"}, 422, "`user_id` is missing"),
        ({"user_id": "u", "query": {"hush": 1}}, 422, "`query` is wrong"),
        ({"user_id": "u", "query": [{"type": "hush"}]}, 422, "`type` must be"),
        ({"user_id": "u", "query": [{"type": "\ud800"}]}, 422, "`"),
        ({"user_id": "u", "query": "hush", "top_k": -1}, 422, "`top_k` is wrong"),
    ],
    ids=range(8),
)
def test_a_bad_request_is_explained_and_never_quoted(client, service, body, status, reason):
    reply = client.send("/search", body)
    assert reply.status_code == status
    assert reason in reply.json()["detail"]["reason"]
    assert "hush" not in reply.text + service[2].read_text()


def holders(folder, *needles):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if any(needle in path.read_bytes() for needle in needles)]


def test_a_deleted_user_leaves_nothing(client, service, user):
    image = picture(seed=77)
    needles = b"quetzalcoat", user.encode(), base64.b64decode(image.partition(",")[2])
    for owner, content in [(user, parts("quetzalcoatl", image)), ("bystander", "parrot")]:
        client.add("r", owner, "s", [said(content)])
    assert len(holders(service[1], *needles)) >= 3

    for _ in range(2):
        assert client.send("/delete", {"user_id": user}).json()["success"]
    assert not client.search(user, "quetzalcoatl")
    assert not holders(service[1], *needles)
    assert client.search("bystander", "parrot")
    client.add("r", user, "s", [said(parts("quetzalcoatl", image))])
    assert client.search(user, "quetzalcoatl")


def test_retention_forgets_only_idle_sessions_that_came_through_add(tmp_path):
    users = Users(Store(tmp_path / "store"))
    with closing(Memory(users.store, "ann")) as memory:
        memory.insert(Trajectory(id="own", states=[State(kind="message", observation="parrot")]))
    with served(build(users)) as client:
        for user, session in [("ann", "old"), ("ann", "live"), ("bob", "old")]:
            client.add("r", user, session, [said(f"parrot {session}ish")])
        limit = time.time()
        client.add("later", "ann", "live", [said("violin")])
        retention.expire(users, limit)

        assert {result.session_id for result in client.search("ann", "parrot")} == {"own", "live"}
        assert users.store.scope_names() == ["ann"]
        assert not holders(tmp_path, b"oldish", b"bob")


def test_the_command_keeps_to_its_retention_period(tmp_path):
    with (
        own_service(tmp_path / "store", "--retention-days", str(2 / 86400)) as (url, _),
        AmlClient(url, attempts=1) as client,
    ):
        client.add("r", "ann", "s", [said("parrot")])
        assert eventually(lambda: not client.search("ann", "parrot"))


@pytest.mark.parametrize("mode", ["quick", "agent"])
def test_a_model_gives_the_cited_states_and_never_its_note(tmp_path, monkeypatch, mode):
    monkeypatch.setenv(
        "RUNBOOK_SANDBOX", require("bubblewrap", monkeypatch) if mode == "agent" else ""
    )
    output = "\n".join(f"line {n} " + "filler " * 20 for n in range(200)) + "\nthe parrot escaped"
    log = [said("My parrot is green."), said("[tool_use Bash] cat diary", "assistant")]
    options = ["--mode", mode]
    replies = [Fail(400, "hush"), submit("s:0", span("s:1", "202"), note="Generated: it flew.")]
    with (
        ScriptedModel(lambda _: replies[-1]) as model,
        (tmp_path / "log").open("w") as file,
        own_service(tmp_path / "s", *options, *model_flags(model), stderr=file) as (
            url,
            _,
        ),
        AmlClient(url, attempts=1) as client,
    ):
        client.add("r", "ann", "s", [*log, said(f"[tool_result] {output}")])
        found = client.search("ann", "Where is the parrot?")
        assert len(client.search("ann", "Where is the parrot?", top_k=1)) == 1
        replies.pop()
        failed = client.send("/search", {"user_id": "ann", "query": "parrot"})

    assert [result.id for result in found] == ["s:0", "s:1"]
    assert "the parrot escaped" in found[1].text and len(found[1].text) < len(output) / 4
    assert "Generated" not in json.dumps([result.content for result in found])
    assert failed.status_code == 503
    assert "ModelError 400" in (tmp_path / "log").read_text()
    assert "hush" not in failed.text + (tmp_path / "log").read_text()
    assert not holders(tmp_path / "s", b"Where is the parrot")
