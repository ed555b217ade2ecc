"""An OAuth 2 provider on loopback. Codes and refresh tokens are good for one use."""

import base64
import hashlib
import itertools
import threading
from urllib.parse import parse_qsl, urlencode

from tests.support.http_server import FakeServer, Reply

CLIENT_SECRET = "client-secret-0123456789"


class TokenServer(FakeServer):
    """Clear `open` to make token requests wait; set `failure` to have them refused."""

    def __init__(self, port=0):
        super().__init__(port=port)
        self.lifetime, self.failure = 3600, None
        self.access_tokens, self.refresh_tokens = set(), {"refresh-0"}
        self.open = threading.Event()
        self.open.set()
        self._codes, self._numbers = {}, itertools.count(1)
        self.on("GET", "/authorize", self._authorize)
        self.on("POST", "/token", self._token)

    def auth(self, kind="oauth2", **changes):
        settings = {"token_url": f"{self.url}/token", "authorize_url": f"{self.url}/authorize"}
        client = {"client_id": "konektor", "client_secret": CLIENT_SECRET, "scopes": ["stock"]}
        return {"kind": kind, **settings, **client, **changes}

    @property
    def grants(self):
        return [dict(parse_qsl(request.body.decode())) for request in self.requests("POST")]

    def guarding(self, answer):
        """For a route of the shop that takes only this provider's live tokens."""

        def guarded(request):
            token = request.headers.get("authorization", "").removeprefix("Bearer ")
            return answer if token in self.access_tokens else Reply({"error": "expired"}, 401)

        return guarded

    def _authorize(self, request):
        code, query = f"code-{next(self._numbers)}", request.query
        self._codes[code] = query["code_challenge"]
        back = f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"
        return Reply(status=302, headers={"Location": back})

    def _token(self, request):
        grant = dict(parse_qsl(request.body.decode()))
        if self.failure:
            return self.failure
        if not self._redeem(grant):
            return Reply({"error": "invalid_grant"}, 400)
        number = next(self._numbers)
        assert self.open.wait(30)
        issued = {"access_token": f"access-token-{number}", "expires_in": self.lifetime}
        self.access_tokens.add(issued["access_token"])
        if grant["grant_type"] != "client_credentials":
            issued["refresh_token"] = f"refresh-token-{number}"
            self.refresh_tokens.add(issued["refresh_token"])
        return issued

    def _redeem(self, grant):
        if grant["grant_type"] == "authorization_code":
            digest = hashlib.sha256(grant["code_verifier"].encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            return self._codes.pop(grant["code"], None) == challenge
        if grant["grant_type"] == "refresh_token":
            known = grant["refresh_token"] in self.refresh_tokens
            self.refresh_tokens.discard(grant["refresh_token"])
            return known
        return True
