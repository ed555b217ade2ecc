"""Choosing the model, over REST and on the Model page."""

import threading
from datetime import timedelta

import httpx
import pytest
from django.utils import timezone

from apps.activity.models import ModelUse
from apps.agents.models import ModelConnection
from apps.workspaces.runtime.process import network
from konektor.services.agent.model import OPENROUTER
from tests.support.api import ok, refusal
from tests.support.fake_model import FakeModel
from tests.support.openrouter import KEY, MODELS, play_openrouter
from tests.support.team import MODEL_KEY
from tests.support.waiting import eventually

PAGE, LIST = "/admin/model/", "/admin/model/list/"


@pytest.fixture(autouse=True)
def openrouter(monkeypatch):
    return play_openrouter(network, monkeypatch)


def choose(team, **body):
    return team.put(
        "/model", {"base_url": OPENROUTER, "api_key": KEY, "name": "acme/worker"} | body
    )


def saved(team):
    return ok(team.get("/model"))


@pytest.mark.parametrize(
    ("name", "label"), [("acme/worker", True), ("acme/talker", False), ("acme/new", None)]
)
def test_an_openrouter_key_is_checked_and_the_label_learnt(team, name, label):
    assert ok(choose(team, name=name)) == {
        "base_url": OPENROUTER,
        "api_key": "••••wxyz",
        "name": name,
        "supports_tools": label,
    }


@pytest.mark.parametrize(
    "pasted",
    [
        {"api_key": f" {KEY}\n"},
        {"api_key": f'"{KEY}"'},
        {"api_key": f"Bearer {KEY}"},
        {"api_key": f"Authorization: bearer {KEY}"},
        {"base_url": "https://openrouter.ai/"},
        {"base_url": f"{OPENROUTER}/chat/completions"},
    ],
)
def test_values_as_people_paste_them(team, pasted):
    assert ok(choose(team, **pasted)) == ok(choose(team))


def test_a_key_that_is_refused_or_cannot_be_checked_saves_nothing(team, openrouter):
    before = saved(team)

    assert refusal(choose(team, api_key="sk-or-v1-mistyped")) == "key_refused"
    assert refusal(choose(team, api_key="sk-or-ключ")) == "invalid"
    openrouter["key"].side_effect = httpx.ConnectError("down")
    assert refusal(choose(team)) == "key_unchecked"
    assert saved(team) == before


def test_a_good_key_is_saved_though_the_list_is_down(team, openrouter):
    openrouter["models"].respond(503)

    assert ok(choose(team))["supports_tools"] is None


@pytest.mark.parametrize("blank", ["", "••••cdef"])
def test_a_blank_key_is_kept_but_never_for_another_address(team, model, listed, blank):
    other = listed(FakeModel())
    moved = {"base_url": f"{other.url}/v1", "api_key": blank, "name": "n"}

    assert refusal(team.put("/model", moved)) == "missing_secret"
    assert "enter its key" in team.signed_in().post(LIST, data=moved | {"server": "other"}).text
    assert other.received == []

    ok(team.put("/model", {"api_key": blank, "name": "n"}))
    team.say("Hi")
    assert model.requests("POST")[0].headers["authorization"] == f"Bearer {MODEL_KEY}"


def test_another_servers_label_is_learnt_without_waiting_for_it(team, model):
    answer_now = threading.Event()
    model.on("GET", "/v1/models", lambda _: answer_now.wait(30) and {"data": MODELS})

    assert ok(team.put("/model", {"name": "acme/talker"}))["supports_tools"] is None
    answer_now.set()

    assert eventually(lambda: saved(team)["supports_tools"] is False)


def test_a_server_that_is_down_can_be_saved(team, listed):
    down = listed(FakeModel())
    down.close()

    assert ok(choose(team, base_url=f"{down.url}/v1"))["supports_tools"] is None


def test_the_list_of_one_server_labels_no_model_of_another(team):
    ok(team.put("/model", {"name": "acme/worker"}))

    listing = team.signed_in().post(LIST, data={"server": "openrouter", "api_key": KEY})

    assert "Supports tools" in listing.text
    assert saved(team)["supports_tools"] is None


def test_a_notice_lasts_until_the_server_changes(team):
    ModelConnection.objects.filter(workspace=team.workspace).update(notice="Only a stand-in")
    browser = team.signed_in()

    ok(team.put("/model", {"name": "renamed"}))
    assert "Only a stand-in" in browser.get(PAGE).text
    ok(choose(team))
    assert "Only a stand-in" not in browser.get(PAGE).text


@pytest.mark.parametrize(("role", "statuses"), [("admin", [200, 302, 200]), ("member", [403] * 3)])
def test_the_page_is_for_owners_and_admins(team, role, statuses):
    browser = team.signed_in(team.new_member(role))
    form = {"server": "openrouter", "api_key": KEY, "name": "acme/worker"}

    answers = [browser.get(PAGE), browser.post(PAGE, data=form), browser.post(LIST, data=form)]

    assert [answer.status_code for answer in answers] == statuses


def test_the_page_shows_only_a_hint_of_the_key(team):
    page = team.signed_in().get(PAGE).text

    assert "••••cdef" in page
    assert MODEL_KEY not in page


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"server": "openrouter"}, "OpenRouter does not accept this key"),
        ({"base_url": "http://models.example.com/v1"}, "it is not encrypted"),
        ({"base_url": "https://models.example.com/v1?x=1"}, "has no ? or # part"),
        ({"base_url": ""}, "Enter the server"),
        ({"server": "neither"}, "Choose one of these"),
    ],
)
def test_a_refused_form_keeps_all_but_the_key(team, typed, problem):
    form = {
        "server": "other",
        "base_url": "",
        "api_key": "sk-typed-secret",
        "name": "<b>/x",
    } | typed

    answer = team.signed_in().post(PAGE, data=form)

    assert answer.status_code == 400
    assert problem in answer.text
    assert form["base_url"] in answer.text
    assert 'value="&lt;b&gt;/x"' in answer.text
    assert "sk-typed-secret" not in answer.text
    assert saved(team)["name"] == "m"


def test_usage_is_that_of_this_workspace_in_the_last_30_days(team, new_team):
    team.say("Long ago")
    uses = ModelUse.objects.filter(workspace=team.workspace)
    uses.update(created_at=timezone.now() - timedelta(days=31))
    new_team().say("Elsewhere")
    team.say("One")
    team.say("Two")

    page = team.signed_in().get(PAGE).text

    assert "<td>200</td>" in page
    assert "$0.0020" in page
