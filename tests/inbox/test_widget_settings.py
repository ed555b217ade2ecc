"""The chat widget's settings, over REST and on their page."""

import json

import pytest
from django.db import connection

from tests.support.api import ok


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        (" Shop.Example ", "https://shop.example"),
        ("HTTPS://www.shop.example:443/cart?next=http://x#top", "https://www.shop.example"),
        ("shop.example:8443/", "https://shop.example:8443"),
        ("http://shop.example:80", "http://shop.example"),
        ("localhost:3000", "http://localhost:3000"),
        ("bücher.example", "https://xn--bcher-kva.example"),
    ],
)
def test_origins_are_read_as_people_type_them(team, typed, origin):
    assert ok(team.patch("/widget", {"origins": [typed, "", origin]}))["origins"] == [origin]


@pytest.mark.parametrize(
    "change",
    [
        *(
            {"origins": [typed]}
            for typed in ("*", "*.shop.example", "ftp://x.example", "a@b.example")
        ),
        {"origins": [], "enabled": True},
        {"agent": "nobody"},
        {"colour": "red;}"},
        {"texts": {"motto": "Hi"}},
    ],
    ids=str,
)
def test_a_mistake_names_its_field(team, change):
    assert list(ok(team.patch("/widget", change), 400)["fields"]) == [next(iter(change))]


def test_it_starts_off_and_changes_in_parts(team, new_team):
    start = ok(team.get("/widget"))
    ok(team.patch("/widget", {"colour": "F80", "texts": {"title": "Halo", "send": "Kirim"}}))

    changed = ok(team.patch("/widget", {"texts": {"send": ""}}))

    assert (start["enabled"], start["agent"], start["secret"]) == (False, "default", "")
    assert changed == start | {"colour": "#ff8800", "texts": start["texts"] | {"title": "Halo"}}
    assert ok(team.patch("/widget", changed)) == changed
    assert ok(new_team().get("/widget"))["texts"] == start["texts"]


def test_the_secret_is_shown_once(team):
    secret = ok(team.post("/widget/secret"))["secret"]
    with connection.cursor() as cursor:
        cursor.execute("select secret from inbox_widget")
        stored = str(cursor.fetchall())

    assert ok(team.get("/widget"))["secret"] == f"••••{secret[-4:]}"
    later = (team.signed_in().get("/admin/widget/").text, json.dumps(team.all("/audit")), stored)
    assert secret not in "".join(later)


def test_only_admins_change_it(team):
    assert team.new_key("converse").post("/widget/secret").status_code == 403
    page = team.signed_in(team.new_member()).post("/admin/widget/", data={"do": "secret"})
    assert page.status_code == 403
