import sqlite3
import stat
from contextlib import closing

import pytest

from tests.support.api import Api, ok
from tests.support.people_pages import app_code
from tests.support.team import PASSWORD
from tests.support.tools import stock_tool


def test_a_fresh_home_is_private_and_its_throttle_outlasts_a_restart(installation, visitor):
    installation.create()
    for name, mode in [(".", 0o700), ("secret-key", 0o600), ("encryption-keys", 0o600)]:
        assert stat.S_IMODE((installation.home / name).stat().st_mode) == mode

    with installation.serving() as url:
        owner, guesser = visitor(url=url), visitor(url=url)
        owner.sign_in(installation.owner)
        for _ in range(5):
            guesser.sign_in(installation.owner, "wrong")
    with installation.serving() as url:
        assert "Too many wrong tries" in visitor(url=url).sign_in(installation.owner).text
        assert owner.get(f"{url}/admin/").status_code == 200


def test_createworkspace_refuses_with_a_reason(installation):
    def refusal(slug, owner, password=PASSWORD):
        done = installation.run(
            "createworkspace", slug, "--owner", owner, KONEKTOR_OWNER_PASSWORD=password
        )
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    installation.create()
    assert "already exists" in refusal("shop", installation.owner)
    assert "KONEKTOR_OWNER_PASSWORD" in refusal("two", "new@shop.example", "")
    assert "too common" in refusal("two", "new@shop.example", "password")
    with closing(sqlite3.connect(installation.home / "konektor.sqlite3")) as database, database:
        database.execute("UPDATE workspaces_user SET email_confirmed = 0")
    assert "invitation link" in refusal("two", installation.owner, "not their password")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KONEKTOR_URL", "support.example.com"),
        ("KONEKTOR_URL", "https://support.example.com:port"),
        ("KONEKTOR_URL", "https://[support"),
        ("KONEKTOR_ENCRYPTION_KEYS", "hunter2"),
        ("KONEKTOR_LIMITS", "tools=many"),
        ("KONEKTOR_CEILINGS", "tool=5"),
        ("KONEKTOR_EGRESS_ALLOW", "shop.example"),
        ("KONEKTOR_CA_FILE", "missing.pem"),
        ("KONEKTOR_FROM_EMAIL", "Support"),
        ("KONEKTOR_OIDC_ISSUER", "https://id.example.com"),
        ("EMAIL_URL", "smtp://me:hunter2@mail.example:port"),
        ("DATABASE_URL", "me:hunter2@db.example"),
    ],
)
def test_a_bad_setting_is_named_without_its_secret(installation, name, value):
    done = installation.run("serve", **{name: value})
    assert done.returncode == 1
    assert done.stderr.startswith("Konektor cannot start:")
    assert name in done.stderr
    assert "hunter2" not in done.stderr


def test_keys_are_rotated_under_a_running_server(installation, visitor, shop):
    key = installation.create()
    old = (installation.home / "encryption-keys").read_text().strip()
    new = installation.run("rotatekeys", "--new-key").stdout.strip()
    installation.env["KONEKTOR_EGRESS_ALLOW"] = shop.address

    def token_sent(url):
        api = Api(url, key)
        with closing(api.http):
            assert ok(api.call("Check stock", {"code": "A"}))["status"] == "succeeded"
        return shop.received[-1].headers["authorization"]

    with installation.serving() as url, closing(Api(url, key).http) as api:
        tool = stock_tool(shop, auth={"kind": "bearer", "token": "shop-token"})
        ok(api.post("/tools", json=tool), 201)
        owner = visitor(url=url)
        owner.sign_in(installation.owner)
        app_key, codes = owner.turn_two_factor_on()

    for command in "serve", "rotatekeys":
        refused = installation.run(command, KONEKTOR_ENCRYPTION_KEYS=new)
        assert refused.returncode == 1
        assert "back into KONEKTOR_ENCRYPTION_KEYS" in refused.stderr

    with installation.serving(KONEKTOR_ENCRYPTION_KEYS=f"{new},{old}") as url:
        rotated = installation.run("rotatekeys", KONEKTOR_ENCRYPTION_KEYS=f"{new}, {old}")
        assert "The older keys can go" in rotated.stdout, rotated.stderr
        assert token_sent(url) == "Bearer shop-token"

    with installation.serving(KONEKTOR_ENCRYPTION_KEYS=new) as url:
        assert token_sent(url) == "Bearer shop-token"
        for code in app_code(app_key, ahead=30), codes[0]:
            owner = visitor(url=url)
            owner.sign_in(installation.owner)
            owner.post("/admin/login/code/", code=code)
            assert owner.is_in
