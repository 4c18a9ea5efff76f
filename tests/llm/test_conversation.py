import io
import json
import subprocess
import sys

import pytest
from PIL import Image as Pillow

from runbook.llm import Conversation, Endpoint, Image, ModelError, Tool, Usage, ask, chat
from tests.support.scripted_model import Call, Fail, Raw, Say, ScriptedModel

TOOLS = [Tool(name, f"The {name} tool.", {"type": "object"}) for name in ("shell", "submit")]
both_apis = pytest.mark.parametrize("api", ["chat", "responses"])


def picture():
    file = io.BytesIO()
    Pillow.new("RGB", (4, 4), "red").save(file, "PNG")
    return Image(file.getvalue())


def start(model, api="chat", parts="Where is it?", **settings):
    endpoint = Endpoint(model="m", base_url=model.base_url, api=api, **settings)
    conversation = Conversation(endpoint, "Be brief.", TOOLS)
    conversation.add_user(parts)
    return conversation


def in_order(*answers):
    return ScriptedModel(lambda request: answers[request.turn])


def completion(**message):
    return Raw(json.dumps({"choices": [{"message": message}]}).encode())


@both_apis
def test_one_question(api):
    with in_order(Say("Twelve chars")) as model:
        reply = ask(
            Endpoint(model="m", base_url=model.base_url, api=api), "12345678", "日本語 ok?!"
        )
    (request,) = model.requests
    assert (request.api, request.system, request.user_text) == (api, "12345678", "日本語 ok?!")
    assert (reply.text, reply.calls, reply.cut_off) == ("Twelve chars", [], False)
    assert reply.usage == Usage(4, 3, 0)
    assert reply.seconds > 0
    assert not {"tools", "tool_choice", "parallel_tool_calls", "temperature"} & set(request.body)


@both_apis
def test_parallel_calls_with_images_in_their_results(api):
    with in_order([Call("shell", {"n": 1}), Call("shell", {"n": 2})], Say("done")) as model:
        conversation = start(model, api, ["Look:", picture()])
        first, second = conversation.reply().calls
        conversation.add_result(first, ["one", picture()])
        conversation.add_user("Hurry.")
        conversation.add_result(second, "two")
        reply = conversation.reply()
    assert (reply.text, reply.images_dropped) == ("done", False)
    assert [json.loads(call.arguments) for call in (first, second)] == [{"n": 1}, {"n": 2}]
    last = model.requests[-1]
    assert (last.results, last.images, last.turn) == (["one", "two"], 2, 1)
    assert last.user_text.endswith("Hurry.")
    assert last.body["parallel_tool_calls"] is True


@both_apis
def test_a_failed_reply_can_be_tried_again(api):
    with in_order(Call("shell", {}), Say("done")) as model:
        conversation = start(model, api)
        (call,) = conversation.reply().calls
        with pytest.raises(ModelError, match="No tool output found"):
            conversation.reply()
        conversation.add_result(call, "")
        assert conversation.reply().text == "done"


@both_apis
def test_a_required_tool_is_the_only_one_offered(api):
    with in_order(Say("hm"), Say("hm")) as model:
        conversation = start(model, api)
        conversation.reply(require="submit")
        conversation.add_user("Go on.")
        conversation.reply()
        with pytest.raises(ValueError, match="no tool named 'other'"):
            conversation.reply(require="other")
    forced, free = model.requests
    assert (forced.tool_names, forced.body["tool_choice"]) == (["submit"], "required")
    assert (free.tool_names, free.body.get("tool_choice")) == (["shell", "submit"], None)


@both_apis
def test_a_cut_off_reply_says_so(api):
    with in_order(Say("half", cut_off=True)) as model:
        assert start(model, api).reply().cut_off


@both_apis
def test_lone_surrogates_go_both_ways(api):
    with in_order(Say("b\ud83d"), Say("ok")) as model:
        conversation = start(model, api, "a\udc80")
        conversation.reply()
        conversation.add_user("more")
        assert conversation.reply().text == "ok"
    assert model.requests[0].user_text == "a?"


@pytest.mark.parametrize(
    ("api", "expected"),
    [
        ("chat", {"reasoning_effort": "low", "max_tokens": 50}),
        ("responses", {"reasoning": {"effort": "low"}, "max_output_tokens": 50, "store": False}),
    ],
)
def test_settings_reach_the_server(api, expected):
    sampling = {"temperature": 0, "top_p": 0.9}
    with in_order(Say("ok")) as model:
        limits = {"reasoning_effort": "low", "max_output_tokens": 50}
        start(model, api, extra_body={"top_k": 20}, **limits, **sampling).reply()
    assert model.requests[0].body.items() >= (expected | sampling | {"top_k": 20}).items()


def test_openai_gets_its_own_name_for_the_output_limit():
    body = chat.write(Endpoint(model="m", api="chat", max_output_tokens=9), "", [], [])
    assert (body["max_completion_tokens"], body.get("max_tokens")) == (9, None)


@both_apis
@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, "m is not a multimodal model"),
        Fail(400, "At most 0 image(s)"),
        Fail(500, "image input is not supported"),
    ],
)
def test_a_text_only_model_is_asked_again_without_images(api, refusal):
    with ScriptedModel(lambda request: refusal if request.images else Say("ok")) as model:
        conversation = start(model, api, ["Look:", picture()], retries=0)
        assert conversation.reply().text == "ok"
        conversation.add_user(picture())
        assert conversation.reply().images_dropped
    assert [request.images for request in model.requests] == [1, 0, 0]
    assert model.requests[-1].user_text.count("image is left out") == 2


@pytest.mark.parametrize(
    ("complaint", "calls"),
    [
        ("too long", 1),
        ("bad image", 2),
        ("unknown revision", 1),
        ("At most 1 image", 1),
        ("The prompt is longer than the model allows, with its multimodal tokens", 1),
    ],
)
def test_other_refusals_keep_the_images(complaint, calls):
    with in_order(Fail(400, complaint)) as model:
        conversation = start(model, parts=picture())
        with pytest.raises(ModelError, match=complaint):
            conversation.reply()
        assert len(model.requests) == calls
        model.script = lambda _: Say("ok")
        assert not conversation.reply().images_dropped
    assert model.requests[-1].images == 1


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ({"content": None}, ""),
        ({"content": "", "reasoning": "thought"}, "thought"),
        ({"content": "\n", "reasoning_content": "thought"}, "thought"),
        ({"content": "answer", "reasoning_content": "thought"}, "answer"),
        ({"content": [{"type": "thinking"}, {"type": "text", "text": "answer"}]}, "answer"),
        ({"content": None, "refusal": "I cannot.", "tool_calls": None}, "I cannot."),
    ],
)
def test_chat_servers_differ_in_where_the_text_is(message, text):
    with in_order(completion(**message)) as model:
        reply = start(model).reply()
    assert (reply.text, reply.usage) == (text, Usage())


def test_sloppy_chat_calls_make_a_valid_history():
    sloppy = [
        {"function": {"name": "shell", "arguments": {"n": 1}}},
        {"id": "same", "function": {"name": "shell", "arguments": '{"n": '}},
        {"id": "same", "function": {"name": "shell"}},
    ]
    with in_order(completion(tool_calls=sloppy, reasoning_content="why"), Say("ok")) as model:
        conversation = start(model)
        calls = conversation.reply().calls
        for call in calls:
            conversation.add_result(call, "result")
        conversation.reply()
    assert [call.arguments for call in calls] == ['{"n": 1}', '{"n": ', "{}"]
    assert len({call.id for call in calls}) == 3
    said = model.requests[1].body["messages"][2]
    assert [call["function"]["arguments"] for call in said["tool_calls"]] == [
        '{"n": 1}',
        "{}",
        "{}",
    ]
    assert said["reasoning_content"] == "why"


def test_broken_arguments_stay_out_of_a_responses_history():
    with in_order(Call("shell", '{"n": '), Say("ok")) as model:
        conversation = start(model, "responses")
        (call,) = conversation.reply().calls
        conversation.add_result(call, "result")
        conversation.reply()
    assert (call.arguments, model.requests[1].body["input"][-2]["arguments"]) == ('{"n": ', "{}")


SEALED = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
ANSWER = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "a"}]}


@pytest.mark.parametrize(
    ("output", "carried"),
    [
        ([SEALED | {"status": None}, ANSWER | {"id": "m"}], [SEALED, ANSWER | {"id": "m"}]),
        ([SEALED], []),
        ([SEALED | {"encrypted_content": None}, ANSWER | {"id": "m"}], [ANSWER]),
    ],
)
def test_reasoning_is_carried_forward_where_the_server_can_take_it(output, carried):
    usage = {"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 7}}
    response = Raw(json.dumps({"output": output, "usage": usage, "error": None}).encode())
    with ScriptedModel(lambda request: response) as model:
        conversation = start(model, "responses")
        first = conversation.reply()
        conversation.add_user("more")
        assert first.usage + conversation.reply().usage == Usage(18, 4, 14)
    assert model.requests[1].body["input"][1:-1] == carried
    assert model.requests[1].body["include"] == ["reasoning.encrypted_content"]


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, runbook.llm as llm; llm.Conversation(llm.Endpoint(model='m'), '');"
        "print(sorted({'openai', 'PIL', 're2'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def counted(tokens, fingerprint):
    choice = {"message": {"content": "ok"}, "finish_reason": "stop"}
    reply = {"choices": [choice], "usage": {"prompt_tokens": tokens}}
    return Raw(json.dumps(reply | {"system_fingerprint": fingerprint}).encode())


def test_a_prompt_that_ollama_cut_is_an_error():
    replies = [counted(1024, "fp_ollama"), counted(2410, "fp_ollama"), counted(1024, "other")]
    with ScriptedModel(lambda _: replies.pop(0)) as model:
        conversation = start(model, "chat", "word " * 2400)
        with pytest.raises(ModelError, match=r"only 1,024 tokens.*OLLAMA_CONTEXT_LENGTH"):
            conversation.reply()
        assert conversation.reply().text == "ok"
        # Some servers count only what was not cached.
        assert start(model, "chat", "word " * 2400).reply().text == "ok"
