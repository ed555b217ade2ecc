"""Gives a workspace a marked secret of each kind. A mark's name starts with who may get it."""

import ssl
import time
from typing import get_args

import jwt
import trustme
from allauth.mfa.models import Authenticator
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from django.conf import settings

from apps.workspaces.fields import cipher
from konektor.services.executor.definition import Auth
from tests.support.api import ok
from tests.support.http_server import Reply
from tests.support.people_pages import Visitor, app_code, shown
from tests.support.tools import parameter
from tests.support.webhooks import Receiver
from tests.whole.echoes import EchoIssuer, EchoMcp, EchoServer, envelope, spelled

# By kind, each way to fill it in: the field of the secret, and the other settings.
AUTHS = {
    "none": [],
    "profile": [],  # Each of the others is planted in a profile too.
    "bearer": [("token", {})],
    "header": [("value", {"name": "X-Key"})],
    "query": [("value", {"name": "key"})],
    "basic": [("password", {"username": "shop"}), ("token", {})],
    "wsse": [("password", {"username": "shop"})],
    "oauth2": [("client_secret", {}), ("client_secret", {"client_auth": "body"})],
    "oauth2_code": [("client_secret", {})],
}
CODE = """
def run(mood, pin=""):
    said = http("POST", "URL/pin", json={"pin": pin}) if pin else http("GET", "URL/echo/" + mood)
    print(said)
    return said
"""


class Planted:
    def __init__(self, team, marks, listed):
        self.team, self.marks, self.owner = team, marks, team.signed_in()
        self.tools, self.profiles, self._authority = [], [], trustme.CA()
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.verify_mode = ssl.CERT_REQUIRED
        self._authority.configure_trust(tls)
        self._authority.issue_cert("127.0.0.1").configure_cert(tls)
        self.api, self.bank = listed(EchoServer()), listed(EchoServer(tls))
        self.hooks, self.slack = listed(EchoServer()), listed(EchoServer())
        self.issuer, self.mcp = listed(EchoIssuer(marks)), listed(EchoMcp())

    def plant(self):
        self.team.set_limits(tools=64, calls_per_hour=10_000)
        for kind in get_args(Auth.model_fields["kind"].annotation):
            assert kind in AUTHS, f"Plant a secret for the auth kind {kind}."
            for number, (field, more) in enumerate(AUTHS[kind]):
                self._auth(f"{kind} {number}", field, {"kind": kind, **more})
        self._pairs()
        self._certificate()
        self._mcp_and_code()
        self._receivers()
        self._people_and_keys()

    def _tool(self, name, **settings):
        tool = {"name": name, "description": name, "enabled": True, "mode": "immediate"}
        self.tools.append(self.team.add_tool(tool | settings))

    def _http_tool(self, name, server=None, *, soap=False, **settings):
        shape = {
            "method": "POST",
            "url": f"{(server or self.api).url}/{'soap' if soap else 'echo'}/{{mood}}",
            "parameters": [parameter("mood")],
        }
        if soap:
            shape["soap"] = {"envelope": envelope(f"<Do>{soap}</Do>")}
        self._tool(name, **shape | settings)

    def _auth(self, name, field, auth):
        receiver, soap = "api", auth["kind"] == "wsse"
        if field == "client_secret":
            urls = {f"{end}_url": f"{self.issuer.url}/{end}" for end in ("token", "authorize")}
            receiver, auth = "oauth", auth | urls | {"client_id": "konektor"}

        def marked(holder):
            return auth | {field: self.marks.new(f"{receiver} {holder} {name}")}

        profile = {"name": name, "hosts": [self.api.url], "auth": marked("profile")}
        self.profiles.append(ok(self.team.post("/auth-profiles", profile), 201)["id"])
        self._http_tool(f"Profile {name}", soap=soap, auth={"kind": "profile", "profile": name})
        if auth["kind"] == "oauth2_code":  # Only a profile can be connected.
            connect = f"/admin/tools/authprofile/{self.profiles[-1]}/connect/"
            self.owner.post(connect, follow_redirects=True).raise_for_status()
        else:
            self._http_tool(f"Own {name}", soap=soap, auth=marked("tool"))

    def _pairs(self):
        def pair(name, **more):
            return [{"name": "pass", "value": self.marks.new(f"api pair {name}"), **more}]

        self._http_tool("Header", headers=pair("header", secret=True))
        self._http_tool("Query", query=pair("query", secret=True))
        for kind in ("json", "form", "multipart"):
            body = {"kind": kind, "template": {"word": "{{secret.pass}}"}}
            self._http_tool(f"Body {kind}", body=body, body_secrets=pair(kind))
        self._http_tool("Envelope", soap="{{secret.pass}}", body_secrets=pair("envelope"))
        # These are not declared secret: their names give them away.
        self._http_tool(
            "Undeclared",
            url=f"{self.api.url}/echo/{{mood}}?api_key={self.marks.new('api pair in url', '')}",
            headers=[{"name": "X-Api-Key", "value": self.marks.new("api pair in header")}],
            body={"template": {"password": self.marks.new("api pair in body")}},
        )

    def _certificate(self):
        issued, passphrase = (
            self._authority.issue_cert("shop.example"),
            self.marks.new("passphrase"),
        )
        key = load_pem_private_key(issued.private_key_pem.bytes(), None)
        locked, plain = (
            key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, encryption).decode()
            for encryption in (BestAvailableEncryption(passphrase.encode()), NoEncryption())
        )
        for pem in (locked, plain):
            self.marks.note("certificate key", pem.splitlines()[2][:24])  # Past the fixed start.
        profile = {
            "name": "Bank",
            "hosts": [self.bank.address],
            "certificate": issued.cert_chain_pems[0].bytes().decode(),
            "key": locked,
            "passphrase": passphrase,
            "ca": self._authority.cert_pem.bytes().decode(),
        }
        self.certificate = ok(self.team.post("/mtls-profiles", profile), 201)["id"]
        self._http_tool("Bank", self.bank, mtls_profile="Bank")

    def _mcp_and_code(self):
        for transport in ("streamable-http", "sse"):
            self._tool(
                f"MCP {transport}",
                mcp=self.mcp.settings("echo", transport),
                auth={"kind": "bearer", "token": self.marks.new(f"mcp token {transport}")},
                headers=[{"name": "X-Api-Key", "value": self.marks.new(f"mcp header {transport}")}],
            )
        self._tool(
            "Code",
            code=CODE.replace("URL", self.api.url),
            hosts=[self.api.url],
            parameters=[parameter("mood"), parameter("pin", required=False, sensitive=True)],
            auth={"kind": "bearer", "token": self.marks.new("api tool code")},
        )

    def _receivers(self):
        model = {"api_key": self.marks.new("model key"), "name": "m"}
        ok(self.team.put("/model", model))
        slack = f"{self.slack.url}/services/{self.marks.new('slack address', '')}"
        ok(self.team.put("/notifications/slack", {"url": slack}))
        self.hook = hook = Receiver(self.team, self.hooks)
        self.marks.note("webhook secret", hook.secret.removeprefix("whsec_")[:-4])
        hook.answers(Reply(spelled(hook.secret)))  # It is never sent, but its receiver knows it.
        secret = self.marks.note("widget secret", ok(self.team.post("/widget/secret"))["secret"])
        self.identity = jwt.encode({"sub": "7", "exp": int(time.time()) + 600}, secret)
        self.marks.note("widget identity", self.identity.rpartition(".")[2])

    def _people_and_keys(self):
        self.marks.note("key", self.team.key[:-4])
        self.marks.note("operator's secret key", settings.SECRET_KEY)
        self.marks.note("operator's encryption key", settings.KONEKTOR_ENCRYPTION_KEYS[0])
        address, password = f"new@{self.team.slug}.example", self.marks.new("password")
        link = ok(self.team.post("/invitations", {"email": address}), 201)["link"]
        self.marks.note("invitation", link.split("/")[-2])
        self.member = Visitor(self.team.url)
        assert self.member.post(link, name="New", password=password).status_code == 302
        self.member.post("/admin/account/confirm/", password=password)
        key = shown(self.member.get("/admin/account/two-factor/on/"), "secret")
        self.member.post("/admin/account/two-factor/on/", code=app_code(key))
        self.marks.note("two-factor key", key)
        codes = Authenticator.objects.get(user__email=address, type="recovery_codes")
        self.marks.note("two-factor seed", cipher().decrypt(codes.data["seed"]).decode())
