import base64
import time
from urllib.parse import parse_qsl

import pytest

from konektor.services.executor import oauth
from konektor.services.executor.definition import Auth
from tests.support.http_server import DROP, Reply


@pytest.fixture
def auth(shop):
    return Auth(
        kind="oauth2",
        token_url=f"{shop.url}/token",
        client_id="id",
        client_secret="hush-hush",
        scopes=["read", "write"],
    )


def form(request):
    return dict(parse_qsl(request.body.decode()))


async def test_client_credentials(network, shop, auth):
    shop.on("POST", "/token", {"access_token": "granted", "expires_in": "3600"})
    before = time.time()
    token = await oauth.fetch_token(network, auth)
    (sent,) = shop.received

    assert token.access_token == "granted"
    assert token.expires_at >= before + 3600
    assert "granted" not in repr(token)
    assert form(sent) == {"grant_type": "client_credentials", "scope": "read write"}
    assert base64.b64decode(sent.headers["authorization"].split()[1]) == b"id:hush-hush"


async def test_a_code_is_exchanged_with_its_verifier(network, shop, auth):
    shop.on("POST", "/token", Reply("access_token=a&refresh_token=r"))
    auth = auth.model_copy(update={"client_auth": "body"})

    assert await oauth.exchange_code(network, auth, "c", "v", "uri") == oauth.Token("a", "r", None)
    assert form(shop.received[0]) == {
        "grant_type": "authorization_code",
        "code": "c",
        "code_verifier": "v",
        "redirect_uri": "uri",
        "client_id": "id",
        "client_secret": "hush-hush",
    }


@pytest.mark.parametrize(("issued", "kept"), [({}, "old"), ({"refresh_token": "new"}, "new")])
async def test_a_refresh_token_is_kept_until_replaced(network, shop, auth, issued, kept):
    shop.on("POST", "/token", {"access_token": "a", **issued})

    assert (await oauth.refresh_token(network, auth, "old")).refresh_token == kept


@pytest.mark.parametrize(
    ("reply", "revoked"),
    [
        (Reply({"error": "invalid_grant"}, 400), True),
        (Reply({"error": "bad hush-hush"}, 401), False),
        (Reply({"error": "slow_down"}, 429), False),
        (Reply({"access_token": "a\r\nb"}), False),
        (Reply([1]), False),
        (DROP, False),
    ],
)
async def test_only_invalid_grant_means_revoked(network, shop, auth, reply, revoked):
    shop.on("POST", "/token", reply)
    with pytest.raises(oauth.TokenError) as caught:
        await oauth.refresh_token(network, auth, "old")

    assert (caught.value.revoked, len(shop.received)) == (revoked, 1)
    assert "hush" not in caught.value.detail


def test_the_authorization_url_has_the_challenge_of_rfc_7636():
    auth = Auth(kind="oauth2_code", authorize_url="https://id.shop.example/a?x=1", client_id="id")
    url = oauth.authorization_url(auth, "uri", "s", "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk")
    query = dict(parse_qsl(url.partition("?")[2]))

    assert query["code_challenge"] == "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
    assert (query["x"], query["state"], query["code_challenge_method"]) == ("1", "s", "S256")
