"""Who may use each route. A route that no table names fails."""

from fnmatch import fnmatchcase

import pytest
from django.apps import apps
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from apps.inbox.sockets import sockets
from apps.workspaces.models import Scope, Workspace
from apps.workspaces.runtime.process import process
from tests.support.api import http_client
from tests.support.waiting import eventually
from tests.whole.furniture import MARK, SITE
from tests.whole.routes import REST, http_routes, routes_in

# The first line that matches counts.
KEYS = [
    ("POST calls", {"call"}),
    ("GET calls, GET calls/{id}", {"call", "read"}),
    ("GET tools, GET tools/{id}", {"call", "configure"}),
    ("GET calls.csv, GET usage, GET statistics", {"read"}),
    ("* approvals*, POST calls/{id}/settle", {"decide"}),
    ("POST messages, * conversations*, GET attachments/*", {"converse"}),
    (
        "* tools*, * auth-profiles*, * mtls-profiles*, * imports, * exports, * mcp-servers/*, "
        "* agents*, * model, * models, * configuration, * opening-hours, * budget, * widget*, "
        "* webhooks*, * notifications/*, * customer-data/*, "
        "* keys*, * members*, * invitations*, * workspace, * audit",
        {"configure"},
    ),
]
ANYONE, MEMBERS, ADMINS, NOBODY = "anyone", "members", "admins", "nobody"
PAGES = [
    (
        "/, /api/schema, /api/docs, /admin/login/*, /admin/logout/, /admin/signup/, "
        "/admin/inactive/, /admin/join/*, /admin/reset/*",
        ANYONE,
    ),
    ("/admin/search/, /admin/{url}", NOBODY),
    (
        "/inbox/*, /admin/, /admin/activity/*, /admin/notifications/, /admin/account/*, "
        "/admin/password_change/*, /admin/jsi18n/, /admin/{app_label}/",
        MEMBERS,
    ),
    (
        "/admin/tools/*, /admin/agents/*, /admin/model/*, /admin/configuration/*, /admin/widget/, "
        "/admin/webhooks/*, /admin/customer-data/, /admin/keys/*, /admin/members/*, "
        "/admin/invitations/*, /admin/settings/, /admin/new-workspace/, /admin/history/, "
        "/admin/autocomplete/",
        ADMINS,
    ),
]
SOCKETS = {
    "/ws/inbox": {"member", "outsider", "decide"},  # The outsider hears their own workspace.
    "/ws/inbox?workspace={slug}": {"member", "decide"},
    "/ws/widget/{slug}": {"visitor"},
    "/": set(),
}
# Good enough to get past validation, so that it is the id that is judged.
FORM = {"text": "Hello", "version": 1, "position": 1}
BODIES = [
    ("POST */settle", {"verdict": "happened"}),
    ("POST */assign", {"member": None}),
    ("POST */mcp/accept", {"digest": "0" * 64}),
    ("PUT */connection", {"refresh_token": "r" * 20}),
    ("POST */replies, POST */notes, POST */compile, PUT */definition", {"text": "Hello"}),
    ("*", {}),
]
# The server works these out from other rows, in its own time.
DERIVED = ("SearchEntry", "Sighting", "Tally", "Unfinished")


def look_up(table, name):
    for patterns, value in table:
        if any(fnmatchcase(name, pattern) for pattern in patterns.split(", ")):
            return value
    pytest.fail(f"Say who may use {name}.")


def requests_to(*, rest):
    """Reads first and deletions last, so that the ids stay real for as long as they can."""
    found = [(m, r) for r in http_routes() if r.is_rest == rest for m in r.methods]
    return sorted(found, key=lambda pair: (pair[0] != "GET", pair[0] == "DELETE"))


def send(client, method, route, ids):
    address = client.base_url.join(route.address(ids))
    if method == "GET":
        return client.get(address)
    if route.is_rest:
        return client.request(method, address, json=look_up(BODIES, f"{method} {route.pattern}"))
    return client.post(address, data=FORM, headers={"X-CSRFToken": client.cookies["csrftoken"]})


def scopes_for(method, route):
    return look_up(KEYS, f"{method} {route.pattern.removeprefix(REST)}")


def rows_of(workspace):
    """All that the workspace holds, once the server is at rest."""
    eventually(lambda: not process.tasks)
    rows = {"workspace": list(Workspace.objects.filter(pk=workspace.pk).values())}
    for model in apps.get_models():
        if model.__name__ not in DERIVED and (path := path_to_workspace(model)):
            found = model._base_manager.filter(**{path: workspace}).order_by("pk").values()
            rows[model._meta.label] = [
                row | {"last_used_at": None, "indexed": None} for row in found
            ]
    return rows


def path_to_workspace(model):
    parents = {f.name: f.related_model for f in model._meta.concrete_fields if f.is_relation}
    if "workspace" in parents:
        return "workspace"
    paths = ((name, path_to_workspace(parent)) for name, parent in parents.items())
    return next((f"{name}__{rest}" for name, rest in paths if rest), None)


@pytest.fixture
def keys(team):
    return {scope: team.new_key(scope).http for scope in Scope.values}


@pytest.fixture
def stranger(team):
    with http_client(team.url) as client:
        client.get("/admin/login/")
        yield client


def test_rest_refuses_whoever_lacks_the_scope(team, ids, keys, stranger):
    owner, before, wrong = team.signed_in(), rows_of(team.workspace), []
    for method, route in requests_to(rest=True):
        lacking = keys.keys() - scopes_for(method, route)
        callers = [("stranger", stranger, 401), ("session", owner, 401)]
        for who, client, due in callers + [(scope, keys[scope], 403) for scope in lacking]:
            if (status := send(client, method, route, ids).status_code) != due:
                wrong.append(f"{who}: {method} {route.pattern} gave {status}")
    assert wrong == []
    assert rows_of(team.workspace) == before


def test_rest_admits_each_scope_that_the_table_names(team, ids, keys):
    wrong = []
    for method, route in requests_to(rest=True):
        for scope in scopes_for(method, route):
            if (status := send(keys[scope], method, route, ids).status_code) in (401, 403):
                wrong.append(f"{scope}: {method} {route.pattern} gave {status}")
    assert wrong == []


def test_pages_send_strangers_and_keys_to_sign_in(team, ids, keys, stranger):
    before, wrong = rows_of(team.workspace), []
    for method, route in requests_to(rest=False):
        is_open = look_up(PAGES, route.pattern) == ANYONE
        callers = {"stranger": stranger} | (keys if method == "GET" and not is_open else {})
        for who, client in callers.items():
            answer = send(client, method, route, ids)
            to_sign_in = answer.headers.get("location", "").startswith("/admin/login/")
            if MARK in answer.text or not (is_open or to_sign_in or answer.status_code == 405):
                wrong.append(f"{who}: {method} {route.pattern} gave {answer.status_code}")
    assert wrong == []
    assert rows_of(team.workspace) == before


def test_a_member_opens_only_the_members_pages(team, ids):
    member, wrong = team.signed_in(team.new_member()), []
    pages = [(m, r, look_up(PAGES, r.pattern)) for m, r in requests_to(rest=False)]
    before = rows_of(team.workspace)
    for method, route, who in pages:
        if who in (ADMINS, NOBODY):
            status = send(member, method, route, ids).status_code
            if status != (403 if who == ADMINS else 404):
                wrong.append(f"{method} {route.pattern} gave {status}")
    assert rows_of(team.workspace) == before
    for method, route, who in pages:
        if who == MEMBERS:
            answer = send(member, method, route, ids)
            if answer.status_code == 403 or "/login/" in answer.headers.get("location", ""):
                wrong.append(f"{method} {route.pattern} gave {answer.status_code}")
    assert wrong == []


def test_another_workspace_finds_nothing_of_this_one(team, ids, new_team):
    other = new_team()
    owner, before, wrong = other.signed_in(), rows_of(team.workspace), []
    for method, route in requests_to(rest=True) + requests_to(rest=False):
        if method == "GET" or route.names_a_row:
            answer = send(other.http if route.is_rest else owner, method, route, ids)
            if MARK in answer.text or (route.names_a_row and answer.status_code not in (404, 405)):
                wrong.append(f"{method} {route.pattern} gave {answer.status_code}")
    assert wrong == []
    assert rows_of(team.workspace) == before


def test_no_get_changes_anything(team, ids):
    owner, before, sent = team.signed_in(), rows_of(team.workspace), len(team.shop.received)
    opened = " ".join(
        route.address(ids)
        for route in http_routes()
        if send(team.http if route.is_rest else owner, "GET", route, ids).status_code == 200
    )
    assert rows_of(team.workspace) == before
    assert team.shop.received[sent:] == []
    # The ids are good, so the other tests are refused real things. These three have no page.
    unopened = {kind for kind, id in ids.items() if id not in opened}
    assert unopened == {"delivery", "invitation", "workspace"}


def test_mcp_admits_only_a_key_that_may_call(team, keys, stranger):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    accept = {"Accept": "application/json, text/event-stream"}
    callers = keys | {"stranger": stranger, "session": team.signed_in()}
    answers = {
        who: client.post(f"{team.url}/mcp", json=ping, headers=accept).status_code
        for who, client in callers.items()
    }
    assert answers == dict.fromkeys(keys, 403) | {"call": 200, "stranger": 401, "session": 401}


def test_sockets_admit_whom_the_table_names(team, ids, keys, new_team):
    def session(client):
        return {"Cookie": f"sessionid={client.cookies['sessionid']}", "Origin": team.url}

    def admits(pattern, headers):
        address = team.url.replace("http", "ws") + pattern.format(slug=team.slug)
        try:
            with connect(address, additional_headers=headers, proxy=None):
                return True
        except InvalidStatus:
            return False

    callers = {scope: {"X-API-Key": key.headers["X-API-Key"]} for scope, key in keys.items()} | {
        "stranger": {"Origin": team.url},
        "visitor": {"Origin": SITE},
        "outsider": session(new_team().signed_in()),
        "member": session(team.signed_in(team.new_member())),
    }
    assert {route.pattern for route in routes_in(sockets.routes)} <= SOCKETS.keys()
    admitted = {
        pattern: {who for who, headers in callers.items() if admits(pattern, headers)}
        for pattern in SOCKETS
    }
    assert admitted == SOCKETS
