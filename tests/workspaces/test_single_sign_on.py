"""A real Konektor against an OpenID provider on loopback."""

import time
from contextlib import closing
from urllib.parse import parse_qsl, urlencode

import jwt
import pytest

from tests.support.api import Api, ok
from tests.support.http_server import FakeServer, Reply
from tests.support.people_pages import app_code
from tests.support.team import PASSWORD


class Provider(FakeServer):
    """Signs in whoever `claims` describes."""

    def __init__(self):
        super().__init__()
        self.claims = {}
        endpoints = ["authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri"]
        description = {"issuer": self.url} | {name: f"{self.url}/{name}" for name in endpoints}
        self.on("GET", "/.well-known/openid-configuration", description)
        self.on("GET", "/authorization_endpoint", self._authorize)
        self.on("POST", "/token_endpoint", self._token)
        self.on("GET", "/userinfo_endpoint", lambda _: self.claims)

    def _authorize(self, request):
        back = urlencode({"code": "granted", "state": request.query["state"]})
        return Reply(status=302, headers={"Location": f"{request.query['redirect_uri']}?{back}"})

    def _token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        if form["client_secret"] != "client-secret" or "code_verifier" not in form:
            return Reply({"error": "invalid_client"}, 401)
        claims = self.claims | {"iss": self.url, "aud": "konektor", "exp": time.time() + 60}
        return {"access_token": "access", "id_token": jwt.encode(claims, "k" * 32)}

    def sign_in(self, person, address, *, verified=True, **form):
        self.claims = {"sub": address, "email": address, "email_verified": verified, "name": "Ana"}
        started = person.post("/admin/sso/", **form)
        return person.get(started.headers["location"], follow_redirects=True)


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


def test_single_sign_on(installation, provider, visitor):
    """One story, since starting a server is slow."""
    key = installation.create()
    variables = {
        "KONEKTOR_OIDC_ISSUER": provider.url,
        "KONEKTOR_OIDC_CLIENT_ID": "konektor",
        "KONEKTOR_OIDC_CLIENT_SECRET": "client-secret",
        "KONEKTOR_OIDC_NAME": "Acme",
    }
    with installation.serving(**variables) as url, closing(Api(url, key).http) as api:

        def person():
            return visitor(url=url)

        def invite(address):
            return ok(api.post("/invitations", json={"email": address}), 201)["link"]

        assert "Continue with Acme" in person().get("/admin/login/").text
        assert "Ask an owner to invite" in provider.sign_in(person(), "eve@shop.example").text
        unverified = provider.sign_in(person(), installation.owner, verified=False)
        assert "has not verified" in unverified.text

        ana, link = person(), invite("ana@shop.example")
        assert provider.sign_in(ana, "Ana@shop.example", next=link).url == link
        ana.post(link)
        assert ana.is_in
        assert ana.get("/admin/account/two-factor/on/").status_code == 200

        person().post(invite("bo@shop.example"), name="Bo", password=PASSWORD)
        bo, again = person(), person()
        assert "with your password once" in provider.sign_in(bo, "bo@shop.example").text
        bo.sign_in("bo@shop.example")
        provider.sign_in(again, "bo@shop.example")
        assert again.is_in

        owner, later = person(), person()
        owner.sign_in(installation.owner)
        app_key, _ = owner.turn_two_factor_on()
        assert provider.sign_in(later, installation.owner).url.path == "/admin/login/code/"
        later.post("/admin/login/code/", code=app_code(app_key, ahead=30))
        assert later.is_in

        stale = person().get("/admin/sso/callback/?code=granted&state=old")
        assert "You were not signed in" in stale.text
        provider.on("GET", "/.well-known/openid-configuration", Reply(status=503))
        assert "did not answer properly" in provider.sign_in(person(), installation.owner).text
