import ssl
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from apps.workspaces.models import AuditEntry
from tests.support.api import ok, refusal
from tests.support.http_server import FakeServer, Reply
from tests.support.tools import stock_tool

AUTHORITY = trustme.CA()
CA = AUTHORITY.cert_pem.bytes().decode()


def identity(days=365):
    now = datetime.now(UTC)
    issued = AUTHORITY.issue_cert(
        "konektor.shop.example",
        not_before=now - timedelta(days=30),
        not_after=now + timedelta(days=days),
    )
    certificate, key = issued.cert_chain_pems[0].bytes(), issued.private_key_pem.bytes()
    return {"certificate": certificate.decode(), "key": key.decode()}


def start_bank():
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cadata=CA)
    tls.verify_mode = ssl.CERT_REQUIRED
    AUTHORITY.issue_cert("127.0.0.1").configure_cert(tls)
    return FakeServer(tls)


@pytest.fixture
def bank(listed):
    return listed(start_bank())


def save(team, bank, **changes):
    body = {"name": "Bank", "hosts": [bank.address], "ca": CA, **identity()} | changes
    return team.post("/mtls-profiles", body)


def check(team):
    call = ok(team.call("Check stock", {"code": "A"}))
    return call["code"] or call["status"]


def test_a_tool_presents_its_certificate(team, bank):
    profile = ok(save(team, bank), 201)
    tool = team.add_tool(stock_tool(bank))
    assert (check(team), bank.received) == ("cannot_connect", [])
    ok(team.patch(f"/tools/{tool['id']}", {"mtls_profile": "Bank"}))
    assert check(team) == "succeeded"
    assert refusal(team.delete(f"/mtls-profiles/{profile['id']}"), 409) == "profile_in_use"


def test_a_token_address_gets_the_certificate_only_if_the_profile_lists_it(team, bank, listed):
    issuer = listed(start_bank())
    issuer.on("POST", "/token", {"access_token": "token-0123456789"})
    client = {"client_id": "konektor", "client_secret": "client-secret-0123"}
    auth = {"kind": "oauth2", "token_url": f"{issuer.url}/token", **client}
    profile = ok(save(team, bank), 201)
    team.add_tool(stock_tool(bank, mtls_profile="Bank", auth=auth))
    assert (check(team), issuer.received) == ("cannot_connect", [])
    hosts = {"hosts": [bank.address, issuer.address]}
    ok(team.patch(f"/mtls-profiles/{profile['id']}", hosts | identity()))
    assert check(team) == "succeeded"


def test_the_server_is_trusted_only_through_the_profiles_authority(team, bank):
    ok(save(team, bank, ca=""), 201)
    team.add_tool(stock_tool(bank, mtls_profile="Bank"))
    assert (check(team), bank.received) == ("cannot_connect", [])


def test_the_certificate_is_shown_only_to_its_hosts(team, bank, listed):
    other = listed(start_bank())
    ok(save(team, bank), 201)
    assert refusal(team.post("/tools", stock_tool(other, mtls_profile="Bank"))) == "address_refused"
    team.add_tool(stock_tool(bank, mtls_profile="Bank"))
    bank.on("GET", "/stock/*", Reply(status=302, headers={"Location": f"{other.url}/stock/A"}))
    assert (check(team), other.received) == ("cannot_connect", [])


def test_an_encrypted_key_needs_its_passphrase(team, bank):
    pair = identity()
    key = serialization.load_pem_private_key(pair["key"].encode(), None)
    pair["key"] = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"open sesame"),
    ).decode()
    for wrong in ("", "close sesame"):
        assert list(ok(save(team, bank, **pair, passphrase=wrong), 400)["fields"]) == ["passphrase"]
    ok(save(team, bank, **pair, passphrase="open sesame"), 201)
    team.add_tool(stock_tool(bank, mtls_profile="Bank"))
    assert check(team) == "succeeded"


def test_one_file_may_hold_everything_and_the_key_never_comes_out(team, bank):
    pair = identity()
    bundle = (CA + pair["key"] + pair["certificate"]).replace("\n", "\r\n")
    profile = ok(save(team, bank, certificate=bundle, key="", ca=bundle), 201)
    team.add_tool(stock_tool(bank, mtls_profile="Bank"))
    assert check(team) == "succeeded"
    staff, page = team.signed_in(), f"/admin/tools/certificateprofile/{profile['id']}/change/"
    refused = staff.post(page, data={"name": "", "certificate": bundle, "key": pair["key"]})
    assert "Nothing was saved" in refused.text
    history = list(AuditEntry.objects.filter(workspace=team.workspace).values())
    seen = [profile, team.all("/mtls-profiles"), history, staff.get(page).text, refused.text]
    assert pair["key"].splitlines()[1] not in str(seen)


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"key": identity()["key"]}, "key_mismatch"),
        ({"key": ""}, "missing_secret"),
        ({"key": "nonsense"}, "invalid_key"),
        ({"certificate": "nonsense"}, "invalid_certificate"),
        ({"ca": "nonsense"}, "invalid_certificate"),
    ],
)
def test_what_cannot_work_is_refused(team, bank, changes, code):
    assert refusal(save(team, bank, **changes)) == code


def test_a_new_host_asks_for_the_key_again(team, bank):
    pair = identity()
    profile = ok(save(team, bank, **pair), 201)
    path, wider = f"/mtls-profiles/{profile['id']}", {"hosts": [bank.url, "api.bank.example"]}
    assert ok(team.patch(path, profile | {"name": "Our bank"}))["name"] == "Our bank"
    assert refusal(team.patch(path, profile | wider)) == "missing_secret"
    assert len(ok(team.patch(path, wider | pair))["hosts"]) == 2


def test_expiry_is_shown_and_an_expired_certificate_is_not_used(team, bank):
    profile = ok(save(team, bank), 201)
    path, staff = f"/mtls-profiles/{profile['id']}", team.signed_in()
    team.add_tool(stock_tool(bank, mtls_profile="Bank"))
    assert profile["validity"] == "valid"
    assert ok(team.patch(path, identity(days=10)))["validity"] == "expiring"
    assert "Expires soon" in staff.get("/admin/tools/certificateprofile/").text
    assert ok(team.patch(path, identity(days=-1)))["validity"] == "expired"
    assert check(team) == "certificate_expired"
