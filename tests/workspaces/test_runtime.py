"""What every REST endpoint shares, and the database units beneath them."""

import asyncio
import json

import pytest

from apps.workspaces.models import Workspace
from apps.workspaces.runtime.database import unit
from apps.workspaces.runtime.process import run_on_loop
from tests.support.api import Api, ok, refusal


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (b"{not json", 400, "invalid_json"),
        (b"[]", 400, "invalid_json"),
        (b'{"text": "\\ud800"}', 400, "invalid_json"),
        (b'{"a":' * 65 + b"1" + b"}" * 65, 400, "invalid_json"),
        (b'{"conversation": "c", "text": "a\\u0000"}', 400, "invalid"),
        (b'{"conversation": {}, "text": " "}', 400, "invalid"),
        (b" " * 1_100_000, 413, "body_too_large"),
    ],
    ids=lambda value: str(value)[:20],
)
@pytest.mark.parametrize("path", ["/messages", "/tools"])
def test_a_bad_body_gets_a_clear_error(team, path, body, status, code):
    assert refusal(team.http.post(path, content=body), status) == code


def test_json_is_read_whatever_its_headers_and_with_a_bom(team):
    body = b"\xef\xbb\xbf" + json.dumps({"name": "K", "scopes": ["read"]}).encode()
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "text/html"}

    assert ok(team.http.post("/keys", content=iter([body]), headers=headers), 201)["name"] == "K"


def test_a_message_past_its_limit_names_the_limit(team):
    answer = ok(team.post("/messages", {"conversation": "c", "text": "x" * 16_001}), 400)

    assert "message_characters" in answer["detail"] and list(answer["fields"]) == ["text"]


def test_keys_tenants_and_addresses(team):
    stranger = Api(team.url, "knk_wrong")
    as_bearer = {"X-API-Key": "", "Authorization": f"Bearer {team.key}", "X-Tenant-ID": team.slug}

    with stranger.http:
        assert refusal(stranger.get("/tools"), 401) == refusal(stranger.post("/messages"), 401)
        assert ok(stranger.get("/tools", headers=as_bearer)) == {"results": [], "next": None}
    assert refusal(team.get("/tools", headers={"X-Tenant-ID": "other"}), 403) == "wrong_tenant"
    assert refusal(team.new_key("read").post("/messages"), 403) == "missing_scope"
    assert (
        refusal(team.get("/tools/"), 404) == refusal(team.get("/tools/no-id"), 404) == "not_found"
    )
    assert refusal(team.delete("/messages"), 405) == "method_not_allowed"


def test_a_key_has_a_limit_a_minute(team, settings):
    settings.KONEKTOR_LIMITS = {"requests_per_minute": 3}
    key = team.new_key("read")

    answers = [key.get("/calls") for _ in range(4)]

    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert (
        "requests_per_minute" in answers[3].text
        and 0 < int(answers[3].headers["Retry-After"]) <= 60
    )


def test_lists_are_paged_newest_first(team):
    ok(team.patch("/agents/default", {"auto_reply": False}))
    for number in range(105):
        team.say("Hi", f"c{number}")

    first = ok(team.get("/conversations"))
    second = ok(team.get(first["next"]))

    names = [row["conversation"] for row in first["results"] + second["results"]]
    assert (names, second["next"]) == ([f"c{n}" for n in reversed(range(105))], None)


def test_another_workspaces_ids_look_missing(new_team):
    ours, theirs = new_team(), new_team()
    tool = ours.add_refund()["id"]
    card = ours.ask_refund()
    call = ours.all("/calls")[0]["id"]
    gets = [f"/tools/{tool}", f"/approvals/{card}", f"/calls/{call}", "/conversations/c1"]
    posts = [f"/approvals/{card}/{action}" for action in ("approve", "reject", "reopen")]
    posts += [f"/conversations/c1/{action}" for action in ("close", "suggestion", "take-over")]

    assert [ours.get(path).status_code for path in gets] == [200] * 4
    answers = [theirs.get(path) for path in gets] + [theirs.post(path) for path in posts]
    answers += [theirs.delete(gets[0]), theirs.patch(gets[0], {}), theirs.call("Refund")]
    answers.append(theirs.post("/tools/test", {"tool": {"id": tool, "name": "x"}}))
    answers.append(theirs.post(f"/calls/{call}/settle", {"verdict": "happened"}))
    assert {answer.status_code for answer in answers} == {404}
    assert [theirs.all(path) for path in ("/tools", "/approvals", "/calls", "/conversations")] == [
        []
    ] * 4


def test_a_unit_that_fails_undoes_only_itself(new_team):
    teams = [new_team() for _ in range(3)]

    def rename(team):
        Workspace.objects.filter(pk=team.workspace.pk).update(name="Renamed")
        if team is teams[1]:
            raise LookupError

    async def together():
        return await asyncio.gather(*(unit(rename, team) for team in teams), return_exceptions=True)

    assert [type(result) for result in run_on_loop(together())] == [
        type(None),
        LookupError,
        type(None),
    ]
    names = [Workspace.objects.get(pk=team.workspace.pk).name for team in teams]
    assert names == ["Renamed", "Test shop", "Renamed"]
