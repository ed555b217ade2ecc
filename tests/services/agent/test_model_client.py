"""The model client against each kind of answer that a server gives."""

import base64
import json
from types import SimpleNamespace

import httpx
import pytest

from konektor.services.agent import model as model_module
from konektor.services.agent.model import (
    OPENAI,
    OPENROUTER,
    KeyRefused,
    ListedModel,
    ModelClient,
    ModelEndpoint,
    ModelError,
)
from konektor.services.errors import Refusal
from konektor.services.net.client import Network
from tests.support.fake_model import use
from tests.support.openrouter import KEY, play_openrouter

QUESTION = [{"role": "user", "content": "Hello"}]
TOOLS = [{"type": "function", "function": {"name": "stock", "parameters": {"type": "object"}}}]


@pytest.fixture
def network():
    return Network()


@pytest.fixture
def openrouter(network, monkeypatch):
    return play_openrouter(network, monkeypatch)


@pytest.fixture
def chat(openrouter):
    return openrouter["chat"]


@pytest.fixture
def client(network, openrouter):
    return ModelClient(network, ModelEndpoint(OPENROUTER, KEY, "acme/worker"))


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses between attempts, which pass at once on the client's own clock."""
    taken = []

    async def sleep(seconds):
        taken.append(seconds)

    monkeypatch.setattr(model_module, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(model_module, "time", SimpleNamespace(monotonic=lambda: sum(taken)))
    return taken


def answer(finish_reason="stop", usage=None, **message):
    choice = {"message": message, "finish_reason": finish_reason}
    return httpx.Response(200, json={"choices": [choice], "usage": usage})


def error(status, headers=None, **more):
    body = {"error": {"code": status, "message": "Because.", **more}}
    return httpx.Response(status, json=body, headers=headers)


async def failure(client):
    with pytest.raises(ModelError) as raised:
        await client.complete(QUESTION, TOOLS)
    return raised.value


async def test_the_request(client, chat):
    chat.return_value = answer(content="Hi")

    await client.complete(QUESTION, TOOLS)
    await client.complete(QUESTION, TOOLS, may_use_tools=False)
    await client.complete(QUESTION, [], may_use_tools=False)

    plain = {"model": "acme/worker", "messages": QUESTION, "max_tokens": 4096}
    assert [json.loads(call.request.content) for call in chat.calls] == [
        plain | {"tools": TOOLS},
        plain | {"tools": TOOLS, "tool_choice": "none"},
        plain,
    ]
    assert chat.calls.last.request.headers["authorization"] == f"Bearer {KEY}"
    assert chat.calls.last.request.headers["x-openrouter-title"] == "Konektor"


async def test_openai_gets_its_own_name_for_the_cap_and_nothing_of_openrouters(
    network, monkeypatch
):
    sent = []
    played = httpx.MockTransport(lambda request: sent.append(request) or answer(content="Hi"))
    monkeypatch.setattr(network, "transport", lambda url, **options: played)

    await ModelClient(network, ModelEndpoint(OPENAI, KEY, "m")).complete(QUESTION, [])

    assert set(json.loads(sent[0].content)) == {"model", "messages", "max_completion_tokens"}
    assert "x-openrouter-title" not in sent[0].headers


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (error(400), "status 400"),
        (error(413), "status 413"),
        (error(422), "status 422"),
        (error(401), "refused the key"),
        (error(402), "out of credit"),
        (error(403), "declined"),
        (error(404), "no such model"),
        (error(404, availability={"retryable": False}), "no such model"),
        (error(302, {"location": f"{OPENROUTER}/moved"}), "status 302"),
        (error(429, {"retry-after": "3600"}), "limiting"),
        (httpx.Response(200, json={"error": {"code": 402, "message": "Because."}}), "credit"),
    ],
)
async def test_a_lasting_error_is_not_retried(client, chat, response, words):
    chat.return_value = response

    raised = await failure(client)

    assert chat.call_count == 1
    assert words in raised.detail
    assert raised.detail.endswith("It said: Because.")


PASSING = [
    *(error(status) for status in (408, 429, 500, 502, 503, 504)),
    error(402, {"retry-after": "1"}),
    error(404, availability={"retryable": True}),
    httpx.Response(502, text="<html>Bad gateway</html>"),
    httpx.Response(200, text="<html>Sign in to the Wi-Fi</html>"),
    httpx.Response(200, json=[]),
    httpx.Response(200, json={"choices": []}),
    httpx.Response(200, json={"choices": [{"message": None}]}),
    httpx.Response(200, json={"error": {"code": 502, "message": "The provider is down."}}),
    httpx.Response(200, json={"error": "Overloaded"}),
    httpx.Response(200, json={"choices": [{"error": {"code": 429}, "message": {"content": "H"}}]}),
    answer("error", content="Half a rep", tool_calls=[use("stock")]),
    httpx.ConnectError("refused"),
    httpx.ReadTimeout("slow"),
]


@pytest.mark.parametrize("trouble", PASSING)
async def test_a_passing_error_is_retried(client, chat, trouble):
    chat.side_effect = [trouble, answer(content="Hi")]

    assert (await client.complete(QUESTION, TOOLS)).text == "Hi"
    assert chat.calls[0].request.content == chat.calls[1].request.content


@pytest.mark.parametrize("trouble", PASSING)
async def test_there_are_three_attempts_at_most(client, chat, pauses, trouble):
    chat.side_effect = [trouble] * 4

    assert (await failure(client)).code == "model_failed"
    assert chat.call_count == 3
    assert 0 < pauses[0] <= pauses[1]


@pytest.mark.parametrize(("header", "least", "most"), [("7", 7, 7), ("soon", 0.25, 0.5)])
async def test_retry_after_is_honoured(client, chat, pauses, header, least, most):
    chat.side_effect = [error(503, {"retry-after": header}), answer(content="Hi")]

    await client.complete(QUESTION, TOOLS)

    [pause] = pauses
    assert least <= pause <= most


async def test_all_attempts_share_one_deadline(client, chat, pauses):
    chat.side_effect = lambda request: pauses.append(85) or error(429, {"retry-after": "10"})

    await failure(client)

    assert chat.call_count == 1


async def test_a_huge_answer_is_refused_once(client, chat):
    chat.return_value = answer(content="x" * 3_000_000)

    assert "more than 2 MB" in (await failure(client)).detail
    assert chat.call_count == 1


async def test_a_private_address_is_not_asked(network, monkeypatch):
    monkeypatch.setattr(network, "transport", lambda *_, **__: pytest.fail("It would connect."))
    client = ModelClient(network, ModelEndpoint("https://models.internal/v1", KEY, "m"))

    assert "KONEKTOR_EGRESS_ALLOW" in (await failure(client)).detail


async def test_an_error_quotes_neither_the_key_nor_the_customer(client, chat):
    echo = f"Bad key {KEY}, or {base64.b64encode(KEY.encode()).decode()}"
    chat.return_value = error(403, message=echo, metadata={"flagged_input": "my address is"})

    assert (await failure(client)).detail.endswith("It said: Bad key ••••, or ••••")
    assert KEY not in repr(client.endpoint)


async def test_a_key_echoed_in_an_answer_is_hidden(client, chat):
    chat.return_value = answer(content=f"Use {KEY}", tool_calls=[use("stock", {"code": KEY})])

    completion = await client.complete(QUESTION, TOOLS)

    assert completion.text == "Use ••••"
    assert completion.requests[0].parsed_arguments() == {"code": "••••"}


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (None, ""),
        (7, ""),
        (" Hi\0 ", "Hi"),
        ([{"type": "text", "text": "H"}, {"type": "thinking", "text": "?"}, {"text": "i"}], "Hi"),
        ("<think>\nThey seem cross.\n</think>\nHi", "Hi"),
        ("<think>They seem", ""),
    ],
)
async def test_the_text_of_an_answer(client, chat, content, text):
    chat.return_value = answer(content=content)

    assert (await client.complete(QUESTION, TOOLS)).text == text


async def test_odd_tool_calls_become_usable_ones(client, chat):
    calls = [
        {"id": "", "function": {"name": "stock", "arguments": ""}},
        {"id": None, "function": {"name": "stock", "arguments": {"code": "A"}}},
        {"id": "has space", "function": {"name": "functions.stock", "arguments": None}},
        "nonsense",
    ]
    chat.return_value = answer(None, tool_calls=calls)

    requests = (await client.complete(QUESTION, TOOLS)).requests

    assert [each.name for each in requests] == ["stock", "stock", "functions_stock", "unnamed"]
    assert [each.parsed_arguments() for each in requests] == [{}, {"code": "A"}, {}, {}]
    assert len({each.id for each in requests if each.id.isalnum()}) == 4


async def test_malformed_arguments_are_an_error_for_the_model_to_mend(client, chat):
    chat.return_value = answer(tool_calls=[use("stock", '{"code": ')])

    [request] = (await client.complete(QUESTION, TOOLS)).requests

    with pytest.raises(Refusal, match="not valid JSON"):
        request.parsed_arguments()


@pytest.mark.parametrize(
    ("usage", "read"),
    [
        ({"prompt_tokens": 9, "completion_tokens": 2, "cost": 0.5}, (9, 2, 0.5)),
        ({"prompt_tokens": 9, "cost": None}, (9, 0, None)),
        ({"prompt_tokens": -1, "completion_tokens": True, "cost": "free"}, (0, 0, None)),
        (None, (0, 0, None)),
    ],
)
async def test_usage(client, chat, usage, read):
    chat.return_value = answer(usage=usage, content="Hi")

    found = (await client.complete(QUESTION, TOOLS)).usage

    assert (found.prompt_tokens, found.completion_tokens, found.cost) == read


async def test_the_list_of_models(client, openrouter):
    entries = [
        {"id": "a", "name": "A", "supported_parameters": ["tools"]},
        {"id": "b", "supported_parameters": []},
        {"id": "c"},
        {"name": "No id"},
        "nonsense",
    ]
    openrouter["models"].respond(json={"data": entries})

    assert await client.list_models() == [
        ListedModel("a", "A", True),
        ListedModel("b", "b", False),
        ListedModel("c", "c", None),
    ]


async def test_a_key_is_checked(client, network):
    await client.check_key()

    with pytest.raises(KeyRefused):
        await ModelClient(network, ModelEndpoint(OPENROUTER, "sk-or-wrong")).check_key()
