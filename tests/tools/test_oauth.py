import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import timedelta

import httpx
import pytest
from django.conf import settings
from django.db import connection
from django.utils import timezone

from apps.tools.models import StoredToken
from apps.workspaces.fields import new_id
from tests.support.api import Api, http_client, ok, refusal
from tests.support.http_server import Reply
from tests.support.token_server import CLIENT_SECRET, TokenServer
from tests.support.tools import stock_tool
from tests.support.waiting import eventually

BY_NAME = {"kind": "profile", "profile": "Shop"}


@pytest.fixture
def provider(listed):
    return listed(TokenServer())


@pytest.fixture
def pool():
    with ThreadPoolExecutor(10) as threads:
        yield threads


@pytest.fixture
def second_process(team, shop, provider):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "konektor.settings",
        "KONEKTOR_EGRESS_ALLOW": f"{shop.address},{provider.address}",
    }
    command = [sys.executable, settings.ROOT / "manage.py", "serve", "--port", str(port)]
    api = Api(f"http://127.0.0.1:{port}", team.key)

    def is_up():
        with suppress(httpx.TransportError):
            return api.get("/tools").is_success

    with subprocess.Popen(command, env=environment) as process, closing(api.http):
        try:
            eventually(is_up, seconds=90)
            yield api
        finally:
            process.terminate()


def set_up(team, provider, kind="oauth2", **tool):
    """A profile and a tool that needs it. Gives the profile's id."""
    body = {"name": "Shop", "hosts": [team.shop.url], "auth": provider.auth(kind)}
    profile = ok(team.post("/auth-profiles", body), 201)["id"]
    team.add_stock(auth=BY_NAME, **tool)
    team.shop.on("GET", "/stock/*", provider.guarding({"stock": 7}))
    return profile


def connected(team, provider, **tool):
    profile = set_up(team, provider, "oauth2_code", **tool)
    ok(team.put(f"/auth-profiles/{profile}/connection", {"refresh_token": "refresh-0"}))
    return profile


def status(team, profile):
    return ok(team.get(f"/auth-profiles/{profile}/connection"))["status"]


def check(api):
    """The code of a failed call, or "succeeded"."""
    call = ok(api.call("Check stock", {"code": "A"}))
    return call["code"] or call["status"]


def age_token(team, owner, **seconds_from_now):
    row = StoredToken.objects.get(pk=owner)
    row.token |= {name: time.time() + seconds for name, seconds in seconds_from_now.items()}
    row.save()
    team.workspace.revise()


def test_racing_calls_share_one_token_which_is_stored_encrypted(team, provider, pool):
    set_up(team, provider)
    assert list(pool.map(check, [team] * 10)) == ["succeeded"] * 10
    team.add_refund()  # Any change empties the memory, and the stored token serves on.
    assert check(team) == "succeeded"
    assert provider.grants == [{"grant_type": "client_credentials", "scope": "stock"}]
    with connection.cursor() as cursor:
        cursor.execute("SELECT token FROM tools_storedtoken")
        assert "access-token" not in str(cursor.fetchall())


def test_client_credentials_on_the_tool_itself(team, shop, provider):
    tool = stock_tool(shop, auth=provider.auth())
    shop.on("GET", "/stock/*", provider.guarding({"stock": 7}))
    assert ok(team.post("/tools/test", {"tool": tool, "arguments": {"code": "A"}}))["passed"]
    assert not StoredToken.objects.filter(workspace=team.workspace).exists()
    saved = team.add_tool(tool)
    assert [check(team), check(team), len(provider.grants)] == ["succeeded", "succeeded", 2]
    ok(team.patch(f"/tools/{saved['id']}", {"auth": {"client_secret": "rotated-0123456789"}}))
    assert [check(team), len(provider.grants)] == ["succeeded", 3]


def test_an_authorization_code_needs_a_profile(team, shop, provider):
    refused = team.post("/tools", stock_tool(shop, auth=provider.auth("oauth2_code")))
    assert "needs an auth profile" in ok(refused, 400)["detail"]


def test_a_401_renews_the_token_once(team, shop, provider, pool):
    set_up(team, provider)
    check(team)
    provider.access_tokens.clear()
    assert list(pool.map(check, [team] * 10)) == ["succeeded"] * 10
    assert len(provider.grants) == 2

    shop.on("GET", "/stock/*", Reply({}, 401))
    shop.received.clear()
    assert [check(team), len(shop.received), len(provider.grants)] == ["http_status", 2, 3]


def test_a_token_is_renewed_early_and_serves_on_if_that_fails(team, shop, provider):
    profile = set_up(team, provider)
    check(team)
    age_token(team, profile, renew_at=-1)
    check(team)
    age_token(team, profile, renew_at=-1)
    provider.failure = Reply({}, 503)
    assert [check(team), check(team), len(provider.grants)] == ["succeeded", "succeeded", 3]
    assert [request.headers["authorization"][-1] for request in shop.received] == list("1222")


def test_ten_calls_on_two_processes_spend_one_refresh_token(team, provider, second_process, pool):
    profile = connected(team, provider)
    assert check(team) == check(second_process) == "succeeded"
    provider.access_tokens.clear()
    age_token(team, profile, expires_at=-1)
    provider.received.clear()

    provider.open.clear()
    calls = pool.map(check, [team, second_process] * 5)
    eventually(lambda: len(team.all("/calls")) == 12)
    provider.open.set()

    assert list(calls) == ["succeeded"] * 10
    assert provider.grants == [{"grant_type": "refresh_token", "refresh_token": "refresh-token-1"}]
    ok(team.delete(f"/auth-profiles/{profile}/connection"), 204)
    assert check(second_process) == "not_connected"


@pytest.mark.parametrize("code", [429, 500, 401])
def test_a_refusing_token_address_leaves_the_credential_whole(team, provider, code):
    profile = connected(team, provider)
    provider.failure = Reply({"error": CLIENT_SECRET}, code)
    call = ok(team.call("Check stock", {"code": "A"}))
    assert (call["code"], status(team, profile)) == ("token_refused", "connected")
    assert CLIENT_SECRET not in call["message"]
    provider.failure = None
    assert check(team) == "succeeded"


def test_a_withdrawn_grant_asks_staff_to_connect_again(team, provider):
    profile = connected(team, provider)
    provider.refresh_tokens.clear()
    assert check(team) == check(team) == "not_connected"
    assert (status(team, profile), len(provider.grants)) == ("reconnect", 1)


def test_a_rotated_token_is_kept_though_its_call_timed_out(team, provider):
    profile = connected(team, provider, timeout_ms=200)
    provider.open.clear()
    assert check(team) == "timeout"
    provider.open.set()
    eventually(lambda: StoredToken.objects.get(pk=profile).token["access_token"])
    assert StoredToken.objects.get(pk=profile).token["refresh_token"] == "refresh-token-1"


def test_the_lease_of_a_dead_process_lapses(team, provider):
    profile = connected(team, provider)
    lapsing = timezone.now() + timedelta(milliseconds=300)
    StoredToken.objects.filter(pk=profile).update(claim=new_id(), lease_until=lapsing)
    assert check(team) == "succeeded"
    assert timezone.now() > lapsing


def test_a_renewal_in_flight_does_not_survive_a_change(team, shop, provider, pool):
    profile = set_up(team, provider)
    provider.open.clear()
    call = pool.submit(check, team)
    eventually(lambda: provider.grants)
    ok(team.patch(f"/auth-profiles/{profile}", {"auth": {"client_id": "another"}}))
    provider.open.set()
    assert [call.result(), check(team)] == ["credentials_changed", "succeeded"]
    assert [r.headers["authorization"] for r in shop.received] == ["Bearer access-token-2"]


@pytest.mark.parametrize("moved", ["hosts", "token_url", "authorize_url"])
def test_reaching_further_asks_for_the_secret_and_disconnects(team, shop, provider, moved):
    path = f"/auth-profiles/{connected(team, provider)}"
    elsewhere = "https://login.shop.example/oauth"
    hosts = [shop.url, elsewhere] if moved == "hosts" else [shop.url]
    auth = {} if moved == "hosts" else {moved: elsewhere}
    assert refusal(team.patch(path, {"hosts": hosts, "auth": auth})) == "missing_secret"
    assert check(team) == "succeeded"
    again = {"hosts": hosts, "auth": auth | {"client_secret": CLIENT_SECRET}}
    assert ok(team.patch(path, again))["connection"] == "not_connected"
    assert check(team) == "not_connected"


def allow_access(staff, profile):
    """The address to which the provider sends the browser back."""
    to_provider = staff.post(f"/admin/tools/authprofile/{profile}/connect/").headers["location"]
    with http_client(to_provider) as browser:
        return browser.get(to_provider).headers["location"]


def test_the_callback_works_once_and_only_in_its_own_session(team, provider):
    profile, staff = set_up(team, provider, "oauth2_code"), team.signed_in()
    back = allow_access(staff, profile)
    assert "started elsewhere" in team.signed_in().get(back, follow_redirects=True).text
    assert status(team, profile) == "not_connected"
    assert "is connected" in staff.get(back, follow_redirects=True).text
    assert "has expired" in staff.get(back, follow_redirects=True).text
    assert check(team) == "succeeded"
    assert [grant["grant_type"] for grant in provider.grants] == ["authorization_code"]


def test_a_code_is_not_redeemed_for_a_profile_that_changed(team, provider):
    profile, staff = set_up(team, provider, "oauth2_code"), team.signed_in()
    back = allow_access(staff, profile)
    ok(team.patch(f"/auth-profiles/{profile}", {"auth": {"token_url": f"{provider.url}/other"}}))
    assert "was changed" in staff.get(back, follow_redirects=True).text
    assert provider.grants == []


def test_declining_at_the_provider_is_explained(team, provider):
    profile, staff = set_up(team, provider, "oauth2_code"), team.signed_in()
    back = httpx.URL(allow_access(staff, profile)).copy_remove_param("code")
    page = staff.get(back.copy_add_param("error", "access_denied"), follow_redirects=True)
    assert "Access was not granted (access_denied)" in page.text
