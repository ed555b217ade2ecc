"""What each release stored opens in this one, and its waiting card can still be approved."""

import json
import shutil

import pytest
from standardwebhooks import Webhook

from tests.stored.making import RELEASES, VERSION
from tests.stored.outside import OWNER, SECRETS, Outside
from tests.support.api import Api, http_client, ok, sign_in
from tests.support.inbox import Page
from tests.support.process import Installation
from tests.support.token_server import CLIENT_SECRET
from tests.support.waiting import eventually

STORED = sorted(file.parent for file in RELEASES.glob("*/facts.json"))


def like(stored, now):
    """`now`, without the fields that have been added since."""
    if isinstance(stored, dict) and isinstance(now, dict):
        return {name: like(stored[name], now[name]) for name in stored if name in now}
    if isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        return list(map(like, stored, now))
    return now


def check_pages(url, facts):
    def ids(path):
        return [row["id"] for row in facts["answers"][path]["results"]]

    with http_client(url) as owner:
        sign_in(owner, OWNER, facts["password"])
        for address in [
            *("/admin/", "/admin/tools/tool/", "/admin/agents/agent/", "/admin/activity/call/"),
            *(f"/admin/tools/tool/{tool}/change/" for tool in ids("/tools")),
            *(f"/admin/tools/tool/{tool}/history/" for tool in ids("/tools")),
            *(f"/admin/activity/call/{call}/" for call in ids("/calls")),
            *(f"/inbox/cards/{card}/" for card in ids("/approvals")),
        ]:
            assert owner.get(address).status_code == 200, address
        assert "$12.50" in Page(owner, f"/inbox/cards/{facts['card']}/").cards[0]
        assert Page(owner, q="enamel").names == ["Ana Pérez"]


def check_reads(api, outside):
    for tool in ("Check stock", "GraphQL", "SOAP", "Code", "MCP"):
        assert ok(api.call(tool, {"code": "MUG"}))["status"] == "succeeded", tool
    by_profile, by_code = outside.sent_to("/stock/MUG")
    assert by_profile.headers["authorization"] == f"Bearer {SECRETS['profile']}"
    assert by_code.headers["x-shop-key"] == SECRETS["code"]
    assert SECRETS["soap"] in outside.sent_to("/soap")[0].body.decode()
    assert outside.mcp.calls[0].headers["authorization"] == f"Bearer {SECRETS['mcp']}"
    assert outside.tokens.grants[0]["client_secret"] == CLIENT_SECRET


def check_approval(api, outside, facts):
    outside.model.will("Refunded.")

    assert [api.approve(facts["card"]).status_code for _ in range(2)] == [200, 409]

    [sent] = outside.sent_to("/refunds")
    assert sent.headers["authorization"] == f"Bearer {SECRETS['refund']}"
    assert sent.json == {
        "order": "1002",
        "amount": 1250,
        "customer": "c-101",
        "pin": SECRETS["body"],
    }
    assert api.texts("waiting")[-1] == "Refunded."
    assert outside.model.received[-1].headers["authorization"] == f"Bearer {SECRETS['model']}"
    [notice] = eventually(lambda: outside.sent_to("/hook"))
    event = Webhook(facts["webhook_secret"]).verify(notice.body, notice.headers)
    assert event["type"] == "approval.closed"


def check_paused_code(api, outside, call):
    ok(api.approve(call["approval"]))

    assert eventually(lambda: ok(api.get(f"/calls/{call['id']}"))["result"]) == {"hold": "H-1"}
    assert [request.json for request in outside.sent_to("/holds")] == [{"count": 7}]
    assert outside.sent_to("/stock/HOLD") == []  # It read that before it paused.


@pytest.mark.parametrize("release", STORED, ids=lambda release: release.name)
def test_its_database_opens_and_its_card_is_sent_once(release, tmp_path):
    facts = json.loads((release / "facts.json").read_text())
    with Outside(facts["first_port"]) as outside:
        server = Installation(shutil.copytree(release, tmp_path / "home"), *outside.servers)
        api = Api(server.url, facts["api_key"])
        try:
            server.start()
            for path, stored in facts["answers"].items():
                assert like(stored, ok(api.get(path))) == stored, path
            check_pages(server.url, facts)
            check_reads(api, outside)
            check_approval(api, outside, facts)
            check_paused_code(api, outside, facts["paused_code"])
        finally:
            server.stop()
            api.http.close()
    assert " ERROR " not in server.said()


def test_this_release_has_left_its_database():
    assert RELEASES / VERSION in STORED, "Run `make stored-data`."
