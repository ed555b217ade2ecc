"""Whatever is typed into a form, an address or a field of the API, the answer is never a 500."""

import json
import re
from urllib.parse import urlencode

import lxml.html

from tests.support.api import ok
from tests.support.tool_form import ToolForm
from tests.support.tools import stock_tool
from tests.whole.furniture import CONVERSATION
from tests.whole.routes import REST, http_routes

TEXTS = ["a\x00b", "\ud800", " \u00a0 ", "https://[é:99999/{", "İ" * 300]
NUMBERS = ["9" * 30, "9" * 5_000, "1e999", "NaN", "-1", "²"]
DATES = ["2027-02-30", "0001-01-01", "9999-12-31", "0001-01-01T00:00+23:59", "24:61"]
ANYTHING = TEXTS + NUMBERS + DATES
JSON_VALUES = [*TEXTS, *DATES[1:3], "NaN", 10**30, 1e308, -1, None, [[]], {"\x00": "\x00"}]
# Pages read these from their address, beside the fields of their own filters.
QUERY_NAMES = (
    *("after", "agent", "before", "code", "cursor", "draft", "error", "format", "keep", "next"),
    *("page", "q", "restore", "say", "state", "status", "subject", "to", "until", "view"),
)
# These would end the session, or take away what the other pages show.
ENDINGS = ("/logout/", "/delete/", "/remove/", "/revoke/", "/new-workspace/")
FILLERS = {"email": "ana@shop.example", "url": "https://shop.example/a", "number": "1"}
BUTTON_FIELDS = ("text", "reason", "member", "value.order", "value.amount", "version", "position")


def encoded(fields):
    return urlencode(fields, doseq=True, errors="surrogatepass")


class Typist:
    def __init__(self, client):
        self.client, self.failures = client, {}

    def send(self, method, address, note, **options):
        answer = self.client.request(method, address, **options)
        if answer.status_code == 500:
            self.failures.setdefault(f"{method} {address[:100]}", []).append(ascii(note)[:80])
        return answer

    def ask(self, address, fields, note):
        return self.send("GET", f"{address}?{encoded(fields)}", note)

    def submit(self, address, fields, note):
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.send("POST", address, note, content=encoded(fields), headers=headers)

    def send_json(self, method, address, body, note):
        return self.send(method, address, note, content=json.dumps(body))


def page_addresses(ids):
    pages = [route for route in http_routes() if route.pattern.startswith(("/admin/", "/inbox/"))]
    return [route.address(ids) for route in pages if not route.pattern.endswith(ENDINGS)]


def forms_of(client, addresses):
    """Each form once: its method, its address, and the form."""
    found = {}
    for address in addresses:
        page = client.get(address)
        if page.status_code == 200 and "html" in page.headers["content-type"]:
            for form in lxml.html.fromstring(page.text).forms:
                target = page.url.join(form.action or "").path
                if not target.endswith(ENDINGS):
                    found.setdefault((form.method, target, *form.inputs.keys()), form)
    return [(method, target, form) for (method, target, *_), form in found.items()]


def filled(form):
    """As the page shows it, with something likely in each field that needs it."""
    fields = {}
    for name, value in form.form_values():
        fields.setdefault(name, []).append(value)
    for control in form.xpath(".//*[@name][@required]"):
        if not any(fields.get(control.name, ())):
            fields[control.name] = FILLERS.get(control.get("type"), "likely")
    for button in form.xpath(".//button[@name]")[:1]:
        fields[button.get("name")] = button.get("value", "")
    return fields


def mistakes_in(form):
    """Each value in all fields at once, then the likeliest trouble in each field alone."""
    controls = {c.name: c for c in form.inputs if c.name and c.name != "csrfmiddlewaretoken"}
    typed = [name for name, control in controls.items() if control.get("type") != "hidden"]
    for value in ANYTHING if typed else ():
        yield dict.fromkeys(typed, value)
    for name, control in controls.items():
        kinds = {"number": NUMBERS[:1], "date": DATES[1:3], "checkbox": [], "radio": []}
        for value in kinds.get(control.get("type"), [TEXTS[0], TEXTS[3]]):
            yield {name: value}


def test_the_forms_of_every_page(team, ids, cut_off):
    typist = Typist(team.signed_in())
    forms = forms_of(typist.client, page_addresses(ids))
    for method, address, form in forms:
        for mistake in mistakes_in(form):
            send = typist.ask if method == "GET" else typist.submit
            send(address, filled(form) | mistake, mistake)
    assert len(forms) > 20
    assert typist.failures == {}


def test_the_address_of_every_page(team, ids, cut_off):
    typist = Typist(team.signed_in())
    for address in page_addresses(ids):
        for value in (TEXTS[0], NUMBERS[0]):
            typist.ask(address, dict.fromkeys(QUERY_NAMES, value), value)
    for route in http_routes():
        for method in route.methods if "{" in route.pattern else ():
            address = re.sub(r"{\w+}", "a%00%ED%A0%80", route.pattern)
            typist.send(method, address, "id", headers={"X-API-Key": team.key})
    assert typist.failures == {}


def test_the_buttons_of_the_inbox(team, ids, cut_off):
    typist = Typist(team.signed_in())
    good = {"version": "1", "position": "1", "text": "Hello"}
    for address in page_addresses(ids):
        # Suggest reads no field, and needs the model.
        if address.startswith("/inbox/") and not address.endswith(("/", "/suggest")):
            for value in (TEXTS[0], *NUMBERS):
                for names in (BUTTON_FIELDS, BUTTON_FIELDS[:-2]):
                    typist.submit(address, good | dict.fromkeys(names, value), value)
    assert typist.failures == {}


def test_the_tool_form(team, ids, cut_off):
    typist = Typist(team.signed_in())
    form = ToolForm(typist.client, {"id": ids["tool"]})
    for name in form.texts:
        for value in (TEXTS[0], TEXTS[3], *NUMBERS[1:3]):
            texts = form.texts | {name: value, "action": "save"}
            typist.send_json("POST", form.url, texts, {name: value})
    assert typist.failures == {}


def variations(body):
    """The body with one value changed, at any depth, and where that was."""
    for key, inner in body.items() if isinstance(body, dict) else enumerate(body[:1]):
        changes = [((), value) for value in JSON_VALUES]
        if isinstance(inner, dict | list):
            changes += variations(inner)
        for where, value in changes:
            changed = body | {key: value} if isinstance(body, dict) else [value, *body[1:]]
            yield (key, *where), changed


def good_requests(team, ids):
    customer = {"id": "7", "name": "Ana", "email": "ana@shop.example", "phone": "+351912345678"}
    link = {"name": "Bill", "content_type": "application/pdf", "url": "https://shop.example/b"}
    message = {"conversation": "c2", "text": "Hi", "agent": "default", "customer": customer}
    yield "POST", "/messages", message | {"attachments": [link]}
    yield "POST", f"/conversations/{CONVERSATION}/notes", {"text": "Hi"}
    yield "PATCH", f"/approvals/{ids['card']}", {"arguments": {"order": "1", "amount": 2}}
    yield "POST", "/calls", {"tool": "refund", "arguments": {"order": "1", "amount": 2}}
    yield "POST", "/tools/preview", {"tool": stock_tool(team.shop), "arguments": {"code": "A"}}
    yield "POST", "/keys", {"name": "K", "scopes": ["call"], "sector": "s", "customer": customer}
    yield "POST", "/invitations", {"email": "bo@shop.example", "sectors": ["s"]}
    yield "POST", "/customer-data/export", {"id": "7", "email": "a@shop.example", "phone": "912"}
    yield "PUT", "/opening-hours", {"closed_dates": ["2027-12-25"]}
    yield "PUT", "/model", {"base_url": f"{team.model.url}/v1", "api_key": "k" * 20, "name": "m"}
    for route in http_routes():
        if route.is_rest and "PATCH" in route.methods:
            address = route.address(ids).removeprefix(REST[:-1])
            for name, value in ok(team.get(address)).items():
                yield "PATCH", address, {name: value}


def test_each_field_of_the_api(team, ids, cut_off):
    typist = Typist(team.http)
    team.http.headers["Prefer"] = "wait=0"  # Nobody will approve these calls.
    for method, address, body in list(good_requests(team, ids)):
        for where, changed in variations(body):
            typist.send_json(method, address, changed, (where, changed[where[0]]))
    assert typist.failures == {}


def test_each_filter_of_the_api(team, ids, cut_off):
    typist = Typist(team.http)
    paths = ok(team.get(f"{team.url}/api/schema"))["paths"]
    for route in http_routes():
        for parameter in paths.get(route.pattern, {}).get("get", {}).get("parameters", []):
            for value in ANYTHING if parameter["in"] == "query" else ():
                typist.ask(team.url + route.address(ids), {parameter["name"]: value}, value)
    assert typist.failures == {}
