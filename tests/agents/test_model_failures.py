"""What the customer and the team see when the model misbehaves."""

import pytest

from konektor.services.agent import model as model_module
from tests.support.api import ok
from tests.support.fake_model import completion, use
from tests.support.http_server import DROP, Reply
from tests.support.team import MODEL_KEY

HANDED_OVER = "I am passing this to our team. Someone will reply to you here."
REFUND = {"order": "1002", "amount": 80}


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(model_module, "FIRST_DELAY_SECONDS", 0.001)


def error(status, message="No."):
    return Reply({"error": {"code": status, "message": message}}, status)


@pytest.mark.parametrize(
    "answers",
    [
        [error(402)],
        [error(503)] * 3,
        [DROP] * 3,
        [Reply({"error": {"code": 400, "message": "Too long."}})],
        [completion({"content": None})],
        [completion({"content": '<tool_call>{"name": "refund"}</tool_call>'})],
        [completion({"tool_calls": [use("refund", REFUND)]}, "length")],
        [completion({"tool_calls": [use("refund", REFUND)]}, "error")] * 3,
    ],
)
def test_a_failed_model_tells_the_customer_and_hands_over(team, model, answers):
    team.add_refund()
    model.will(*answers)

    turn = team.say("A refund, please")

    assert turn == {"status": "handed_over", "replies": [{"text": HANDED_OVER}], "approvals": []}
    assert len(model.asked) == len(answers)
    assert team.all("/calls") == []


def test_the_customer_never_notices_a_passing_error(team, model):
    model.will(error(429), DROP, "Hello!")

    assert team.say("Hi")["replies"] == [{"text": "Hello!"}]


def test_the_team_learns_the_cause_but_not_the_key(team, model, caplog):
    from apps.inbox.models import Message

    model.will(error(401, f"Unknown key {MODEL_KEY}"))

    team.say("Hi")

    stored = Message.objects.filter(conversation__workspace=team.workspace)
    texts = " ".join(stored.values_list("text", flat=True))
    assert "refused the key" in texts
    assert MODEL_KEY not in texts + caplog.text


@pytest.mark.parametrize(
    "details",
    [
        [],
        [
            {"type": "reasoning.text", "text": " They ask…\n", "signature": "c2ln+/==", "index": 0},
            {"type": "reasoning.encrypted", "data": "b3BhcXVl", "id": None},
        ],
    ],
)
def test_reasoning_details_survive_an_approval(team, model, details):
    team.add_refund()
    message = {"tool_calls": [use("refund", REFUND)], "reasoning": "They ask…"}
    model.will(completion(message | {"reasoning_details": details}))

    ok(team.approve(team.say("A refund, please")["approvals"][0]))

    [step] = [each for each in model.asked[-1]["messages"] if each["role"] == "assistant"]
    assert step["reasoning_details"] == details
    assert "reasoning" not in step
    assert "R-7" in model.results()[0]
