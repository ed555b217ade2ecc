"""Marked secrets, and servers that repeat whatever they are sent."""

import base64
import json
import secrets
from collections import defaultdict
from html import escape
from urllib.parse import parse_qsl, quote, urlencode

from lxml import etree

from tests.support.fake_model import completion
from tests.support.http_server import FakeServer, Reply
from tests.support.mcp_server import FakeMcp, listed_tool, text_result

STATUSES = {"json": 200, "text": 200, "moved": 302, "refused": 400, "expired": 401, "broken": 500}
_DULL = ("host", "accept", "user-agent", "content-", "connection", "mcp-")


class Marks:
    """Each secret is known by a core that only Base64 alters, so half a secret is found too."""

    def __init__(self):
        self._spellings = defaultdict(list)

    def new(self, name, signs='/+"&<='):
        core = secrets.token_hex(8)
        self.note(name, core)
        return f"k{signs}{core}-hint"

    def note(self, name, core):
        self._spellings[name].append(core)
        for skipped in range(3):  # Wherever it starts, one of these begins a group of three.
            rest = core.encode()[skipped:]
            self._spellings[name].append(base64.b64encode(rest[: len(rest) // 3 * 3]).decode())
        return core

    def named(self, *starts):
        return {name for name in self._spellings if name.startswith(starts)}

    def found_in(self, text):
        return {name for name, each in self._spellings.items() if any(s in text for s in each)}


def on_the_wire(request):
    headers = [value for name, value in request.headers.items() if not name.startswith(_DULL)]
    return " ".join([*headers, request.target, request.body.decode()])


def spelled(text):
    return " ".join([text, quote(text), json.dumps(text), base64.b64encode(text.encode()).decode()])


def echo(request):
    """The request as it came, and its values as a program would read them."""
    values = [*request.query.values(), *_values_in_body(request)]
    scheme, _, login = request.headers.get("authorization", "").partition(" ")
    if scheme == "Basic":
        values.append(base64.b64decode(login).decode())
    return spelled(" ".join([*values, on_the_wire(request)]))


def _values_in_body(request):
    kind = request.headers.get("content-type", "")
    if "xml" in kind:
        return etree.fromstring(request.body).itertext()
    fields = dict(parse_qsl(request.body.decode())) if "urlencoded" in kind else {}
    return map(str, (request.json if "json" in kind else fields).values())


def answer(request, mood):
    said = " ".join(echo(request).split())  # On one line, so that it fits a header.
    headers = {"X-Echo": said, "Set-Cookie": f"echo={quote(said)}", "WWW-Authenticate": said}
    if mood == "moved":
        headers["Location"] = f"ftp://moved.invalid/?{urlencode({'echo': said})}"
    body = said if mood == "text" else {"error" if STATUSES[mood] > 200 else "echo": said, said: 1}
    return Reply(body, STATUSES[mood], headers)


def envelope(inside):
    space = "http://schemas.xmlsoap.org/soap/envelope/"
    return f'<s:Envelope xmlns:s="{space}"><s:Body>{inside}</s:Body></s:Envelope>'


class EchoServer(FakeServer):
    """`/echo/MOOD`, `/soap/MOOD`, and `/pin`, which encodes nothing. It refuses other POSTs."""

    def __init__(self, tls=None):
        super().__init__(tls)
        self.on("POST", "/*", lambda request: answer(request, "refused"))
        self.on("POST", "/soap/*", self._soap)
        self.on("POST", "/pin", lambda request: request.json)
        for method in ("GET", "POST"):
            self.on(method, "/echo/*", lambda request: answer(request, request.path[6:]))

    def _soap(self, request):
        said, status = escape(echo(request)), STATUSES[request.path[6:]]
        fault = (
            f"<s:Fault><faultcode>s:Client</faultcode><faultstring>{said}</faultstring></s:Fault>"
        )
        inside = f"<Echo>{said}</Echo>" if status == 200 else fault
        return Reply(envelope(inside), status, {"Content-Type": "text/xml"})


class EchoIssuer(FakeServer):
    """An OAuth 2 provider whose codes and tokens are marked."""

    def __init__(self, marks):
        super().__init__()
        self.marks, self.refuses = marks, False
        self.on("GET", "/authorize", self._authorize)
        self.on("POST", "/token", self._token)

    def _authorize(self, request):
        back = urlencode({"code": self.marks.new("oauth code"), "state": request.query["state"]})
        return Reply(status=302, headers={"Location": f"{request.query['redirect_uri']}?{back}"})

    def _token(self, request):
        if self.refuses:
            return answer(request, "refused")
        tokens = {
            name: self.marks.new(f"oauth {name}") for name in ("access_token", "refresh_token")
        }
        return tokens | {"scope": echo(request)}


class EchoMcp(FakeMcp):
    def __init__(self):
        super().__init__()
        self.answers |= {"tools/list": self._describe, "tools/call": self._call}

    def _describe(self, request):
        tool = listed_tool("echo", spelled(request.headers["authorization"]), mood="string")
        return {"result": {"tools": [tool]}}

    def _call(self, request):
        mood, said = request.json["params"]["arguments"]["mood"], echo(request)
        return {
            "json": text_result(said, structuredContent={"echo": said}),
            "text": text_result(said, isError=True),
            "refused": {"error": {"code": -32602, "message": said, "data": said}},
        }.get(mood) or answer(request, mood)


def model_echoes(model):
    """Replies and failures that quote the key of the request which they answer."""

    def said():
        return spelled(model.received[-1].headers["authorization"])

    model.on("GET", "/v1/models", lambda _: {"data": [{"id": said(), "name": said()}]})
    return (
        lambda _: completion({"content": said()}),
        lambda _: Reply({"error": {"message": said()}}, 401, {"X-Echo": said()}),
        lambda _: Reply({"error": {"code": 400, "message": said()}}),
    )
