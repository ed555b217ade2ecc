"""Export and apply, over REST and as commands beside a running server."""

import os
import subprocess
import sys

import pytest
import trustme
from django.conf import settings

from apps.workspaces.models import AuditEntry
from tests.support.api import ok, refusal
from tests.support.team import MODEL_KEY
from tests.support.tools import parameter
from tests.support.waiting import eventually

TOKEN = "token-0123456789-abcdef"
BEARER = {"kind": "bearer", "token": TOKEN}


def export(team):
    return ok(team.get("/configuration"))["text"]


def apply(team, text, **options):
    return team.post("/configuration", {"text": text, **options})


def done(response):
    return [(one["action"], one["name"] or one["section"]) for one in ok(response)["changes"]]


@pytest.fixture
def konektor(tmp_path):
    def run(*arguments, status=0, **variables):
        allowed = {"KONEKTOR_EGRESS_ALLOW": ",".join(settings.KONEKTOR_EGRESS_ALLOW)}
        environment = os.environ | allowed | {"DJANGO_SETTINGS_MODULE": "konektor.settings"}
        ran = subprocess.run(
            [sys.executable, "-c", "from konektor.cli import main; main()", *map(str, arguments)],
            env=environment | variables,
            capture_output=True,
            text=True,
        )
        assert ran.returncode == status and "Traceback" not in ran.stderr, ran.stderr
        return ran.stdout + ran.stderr

    return run


@pytest.fixture
def full(team, shop):
    ok(team.post("/auth-profiles", {"name": "Shop", "hosts": [shop.url], "auth": BEARER}), 201)
    team.add_stock(name="Zebra", auth={"kind": "profile", "profile": "Shop"})
    template = {"z": "{code}", "id": 2**70, "no": "no", "n": [1.5, None, True, "1.10", "1e5", {}]}
    team.add_refund(
        parameters=[parameter("code", choices=["1.10", "no"], example="007")],
        body={"template": template},
        headers=[{"name": "X-Api-Key", "value": TOKEN}, {"name": "Version", "value": "2.10"}],
        lookup={"tool": "Zebra"},
        circuit_breaker={},
    )
    agent = {"slug": "sales", "sector": "no", "instructions": "One \nTwo", "tools": ["Refund"]}
    ok(team.post("/agents", agent), 201)
    return team


def test_applying_an_export_changes_nothing_and_it_holds_no_secret(full):
    text, entries = export(full), AuditEntry.objects.filter(workspace=full.workspace)
    count = entries.count()
    full.set_limits(tools=1, headers=1)

    assert done(apply(full, text, prune=True)) == []

    assert (export(full), entries.count()) == (text, count)
    assert TOKEN[-6:] not in text and MODEL_KEY[-6:] not in text
    assert "timeout_ms" not in text
    assert "    instructions: |-\n      One \n      Two\n" in text


def test_the_commands_copy_a_workspace_and_the_server_sees_it(
    full, new_team, shop, konektor, tmp_path
):
    file, other = tmp_path / "shop.yaml", new_team()
    konektor("export", full.slug, "-o", file)
    text, empty = file.read_text(), export(other)
    assert text == export(full)
    ok(other.call("Zebra", {"code": "A"}), 404)

    asked = konektor("apply", other.slug, file, status=1)
    assert "auth_profiles.Shop.auth.token" in asked and "!env NAME" in asked
    file.write_text(
        text.replace("kind: bearer", "kind: bearer\n      token: !env SHOP").replace(
            "secret: true", "value: !env SHOP"
        )
    )
    assert "SHOP is not set" in konektor("apply", other.slug, file, status=1)
    shown = konektor("apply", other.slug, file, "--dry-run", SHOP=TOKEN)
    assert "+  Zebra:" in shown and "Create tools: Refund (new secret)" in shown
    assert TOKEN not in shown and export(other) == empty

    konektor("apply", other.slug, file, SHOP=TOKEN)

    assert export(other) == text
    assert other.all("/tools")[0]["body"] == full.all("/tools")[0]["body"] is not None
    assert ok(other.call("Zebra", {"code": "A"}))["status"] == "succeeded"
    assert shop.received[-1].headers["authorization"] == f"Bearer {TOKEN}"
    assert AuditEntry.objects.filter(workspace=other.workspace).last().actor == "The command line"


def test_a_card_that_the_command_voids_is_answered_by_the_server(team, model, konektor, tmp_path):
    team.add_refund()
    card, file = team.ask_refund(), tmp_path / "shop.yaml"
    file.write_bytes(b"\xef\xbb\xbftools:\r\n")
    model.will("That cannot be done now.")

    assert "Delete tools: Refund" in konektor("apply", team.slug, file, "--prune")

    ok(team.approve(card), 409)
    eventually(lambda: team.thread()["status"] in ("answered", "handed_over"))


def test_the_commands_name_what_is_wrong(team, konektor, tmp_path):
    file = tmp_path / "shop.yaml"
    assert "no workspace" in konektor("export", "nobody", status=1)
    assert "No such file" in konektor("apply", team.slug, file, status=1)
    file.write_text("workspace:\n  name: !env SHOP\n")
    assert "only for secrets" in konektor("apply", team.slug, file, status=1, SHOP=TOKEN)


def test_a_key_never_reads_the_servers_environment(team, monkeypatch):
    monkeypatch.setenv("SHOP", TOKEN)
    assert refusal(apply(team, "model:\n  api_key: !env SHOP\n")) == "env_refused"


def test_a_secret_is_kept_until_its_address_changes(full, shop, model):
    text = export(full)
    assert done(apply(full, text.replace("/stock/", "/stock/x"))) == [("change", "Zebra")]
    full.call("Zebra", {"code": "A"})
    assert shop.received[-1].headers["authorization"] == f"Bearer {TOKEN}"

    for old, new, field in [
        (f"{shop.url}/refunds", f"{model.url}/refunds", "tools.Refund.headers.0.value"),
        (f"{model.url}/v1", f"{shop.url}/v1", "model.api_key"),
        (f"- {shop.url}", f"- {shop.url}\n      - {model.url}", "auth_profiles.Shop.auth.token"),
    ]:
        error = ok(apply(full, text.replace(old, new)), 400)
        assert (error["code"], field in error["detail"]) == ("missing_secret", True), error


def test_an_mtls_profile_travels_without_its_key(team, new_team):
    issued = trustme.CA().issue_cert("client.example")
    pem = {
        "certificate": issued.cert_chain_pems[0].bytes().decode(),
        "key": issued.private_key_pem.bytes().decode(),
    }
    ok(team.post("/mtls-profiles", {"name": "Bank", "hosts": ["bank.example"], **pem}), 201)
    text = export(team)
    assert "PRIVATE" not in text and done(apply(team, text)) == []
    assert "mtls_profiles.Bank.key" in ok(apply(new_team(), text), 400)["detail"]


def test_one_mistake_undoes_everything(full):
    text = export(full)
    broken = text.replace("Test shop", "Other").replace("method: POST", "method: SEND")
    line = broken.splitlines().index("    method: SEND") + 1

    error = ok(apply(full, broken), 400)

    assert error["detail"].startswith(f"Line {line}, column 13: tools.Refund.method: Choose")
    assert export(full) == text


def test_a_dry_run_leaves_even_a_waiting_card_alone(team):
    team.add_refund()
    card, text = team.ask_refund(), export(team)

    assert done(apply(team, "tools:", prune=True, dry_run=True)) == [("delete", "Refund")]
    assert refusal(apply(team, "tools:", prune=True, dryrun=True)) == "invalid"

    assert export(team) == text
    assert ok(team.approve(card))["status"] == "approved"


def test_only_pruning_deletes_and_only_in_the_sections_given(full):
    empty = "auth_profiles: {}\ntools: {}\n"
    kept = ok(apply(full, empty))["kept"]
    assert kept == ["auth_profiles: Shop", "tools: Refund", "tools: Zebra"]
    assert refusal(apply(full, "auth_profiles: {}", prune=True)) == "profile_in_use"
    assert refusal(apply(full, "", prune=True)) == "invalid"
    needy = empty + "agents: {sales: {name: S, tools: [Refund]}}"
    assert refusal(apply(full, needy, prune=True)) == "unknown_tool"

    assert ("delete", "Shop") in done(apply(full, empty, prune=True))
    assert done(apply(full, "agents: {}", prune=True)) == [("delete", "sales")]
    assert [agent["slug"] for agent in full.all("/agents")] == ["default"]


def test_a_renamed_look_up_fits_in_a_full_workspace(team):
    team.add_stock(
        name="Order", url=f"{team.shop.url}/o/{{order}}", parameters=[parameter("order")]
    )
    team.add_refund(lookup={"tool": "Order"})
    team.set_limits(tools=2)
    text = export(team).replace("Order", "Purchase")
    ok(apply(team, text, prune=True))
    assert {tool["name"] for tool in team.all("/tools")} == {"Refund", "Purchase"}


def test_a_write_and_its_look_up_can_change_together(full):
    text = export(full).replace("{code}", "{sku}").replace("name: code", "name: sku")
    assert done(apply(full, text)) == [("change", "Refund"), ("change", "Zebra")]
    assert export(full) == text


@pytest.mark.parametrize(
    "text",
    [
        "- a",
        "tols: {}",
        "tools: [a]",
        "tools: {a: b}",
        "tools: {a: {auth: [b], parameters: c, headers: [d]}}",
        "tools: {a: {}, A: {}}",
        "workspace: {time_zone: Mars}",
        "model: {name: [a]}",
        "auth_profiles: {a: {auth: b}}",
        "mtls_profiles: {a: }",
        "agents: {a b: {name: A}}",
        'agents: {a: {name: "\\0"}}',
    ],
)
def test_a_bad_file_is_refused_with_a_line(team, text):
    assert ok(apply(team, text), 400)["detail"].startswith("Line 1, column ")
