import trustme
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.token_server import CLIENT_SECRET, TokenServer


def fill(page, values):
    for label, value in values.items():
        page.get_by_label(label, exact=True).fill(value)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_staff_make_a_profile_connect_it_and_disconnect(team, shop, listed, browsers):
    provider, page = listed(TokenServer()), browsers.open(team.owner)
    page.get_by_role("link", name="Auth profiles").first.click()
    page.get_by_role("link", name="New auth profile").click()
    expect(page.get_by_label("Client ID", exact=True)).to_be_hidden()
    page.get_by_label("How to sign in").select_option("oauth2_code")
    expect(page.get_by_text(f"{team.url}/admin/tools/authprofile/callback/")).to_be_visible()
    values = {
        "Name": "Shop",
        "Hosts": "*.shop.example",
        "Authorization address": f"{provider.url}/authorize",
        "Token address": f"{provider.url}/token",
        "Client ID": "konektor",
        "Client secret": CLIENT_SECRET,
    }
    fill(page, values)
    press(page, "Save")
    expect(page.get_by_text("Wildcards cannot be used")).to_be_visible()
    assert CLIENT_SECRET not in page.content()
    fill(page, {"Hosts": shop.url})  # The secret need not be typed again.
    press(page, "Save")
    press(page, "Connect")
    expect(page.get_by_text("Connected", exact=True)).to_be_visible()
    press(page, "Save")

    team.add_stock(auth={"kind": "profile", "profile": "Shop"})
    shop.on("GET", "/stock/*", provider.guarding({"stock": 7}))
    assert ok(team.call("Check stock", {"code": "A"}))["result"] == {"stock": 7}
    press(page, "Disconnect")
    expect(page.get_by_text("Not connected")).to_be_visible()
    expect(page.get_by_role("button", name="Delete profile")).to_have_count(0)


def test_staff_add_a_certificate_from_a_file_and_delete_it(team, browsers):
    bundle = trustme.CA().issue_cert("konektor.shop.example").private_key_and_cert_chain_pem.bytes()
    page = browsers.open(team.owner)
    page.goto("/admin/tools/certificateprofile/add/")
    fill(page, {"Name": "Bank", "Hosts": "API.Bank.example"})
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a file: Client certificate")
    chooser.value.set_files({"name": "bank.pem", "mimeType": "text/plain", "buffer": bundle})
    expect(page.get_by_label("Client certificate", exact=True)).not_to_have_value("")
    press(page, "Save")
    expect(page.get_by_text("Valid until")).to_be_visible()
    assert team.all("/mtls-profiles")[0]["hosts"] == ["https://api.bank.example"]

    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete profile")
    expect(page.get_by_text("No mTLS profiles yet")).to_be_visible()
