import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.browsers import PHONE
from tests.support.people_mail import receiving_mail
from tests.support.people_pages import app_code
from tests.support.team import PASSWORD


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in(page, address):
    page.get_by_label("E-mail address").fill(address)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")


def test_a_newcomer_joins_by_link_on_a_phone_and_is_removed(team, browsers):
    owner = browsers.open(team.owner, permissions=["clipboard-read", "clipboard-write"])
    owner.get_by_role("link", name="Members").click()
    owner.get_by_label("E-mail address").fill(f"ana@{team.slug}.example")
    press(owner, "Make a link")
    press(owner, "Copy the link")
    expect(owner.get_by_text("Copied")).to_be_visible()
    link = owner.evaluate("navigator.clipboard.readText()")
    owner.reload()

    ana = browsers.open(viewport=PHONE)
    ana.goto(link)
    ana.get_by_label("Your name").fill("Ana")
    ana.get_by_label("Choose a password").fill(PASSWORD)
    press(ana, "Make my account and join")
    press(ana, "Open the menu")
    expect(ana.get_by_role("link", name="Inbox", exact=True)).to_be_visible()
    expect(ana.get_by_role("link", name="Members")).to_have_count(0)

    owner.reload()
    owner.get_by_role("link", name="Change Ana").click()
    owner.get_by_role("link", name="Remove").click()
    press(owner, "Remove")
    expect(owner.get_by_text("Ana is no longer in Test shop.")).to_be_visible()
    ana.reload()
    expect(ana.get_by_text("You are in no workspace")).to_be_visible()


def test_an_account_with_two_factor_accepts_a_mailed_invitation(team, new_team, browsers):
    guest = new_team().owner
    ok(team.patch("/workspace", {"name": "Kopi"}))
    page = browsers.open(guest)
    page.get_by_label("Your account").click()
    page.get_by_role("link", name="Two-factor sign-in").click()
    page.get_by_role("link", name="Turn on").click()
    page.locator("[name=password]").fill(PASSWORD)
    press(page, "Confirm")
    key = page.locator("#secret").inner_text()
    page.get_by_label("Authenticator code").fill(app_code(key))
    press(page, "Turn on")
    expect(page.locator("#codes")).to_be_visible()
    page.get_by_label("Your account").click()
    press(page, "Sign out")

    with receiving_mail() as mailbox:
        owner = browsers.open(team.owner)
        owner.goto("/admin/members/")
        owner.get_by_label("E-mail address").fill(guest.email)
        press(owner, "Send an e-mail")
        expect(owner.get_by_text("on its way")).to_be_visible()
        page.goto(mailbox.link_for(guest.email))
    page.get_by_role("link", name="Sign in to accept").click()
    sign_in(page, guest.email)
    page.get_by_label("Code").fill(app_code(key, ahead=30))
    press(page, "Sign in")
    press(page, "Join")

    expect(page.get_by_label("Workspace: Kopi")).to_be_visible()


def test_a_form_stays_in_its_workspace_when_another_tab_switches(team, browsers):
    first = browsers.open(team.owner)
    first.goto("/admin/settings/")
    first.get_by_label("Name", exact=True).fill("Renamed")
    second = first.context.new_page()
    second.goto("/admin/")
    second.get_by_label("Workspace: Test shop").click()
    second.get_by_role("link", name="New workspace").click()
    second.get_by_label("Name", exact=True).fill("Second shop")
    press(second, "Make the workspace")
    expect(second.get_by_label("Workspace: Second shop")).to_be_visible()

    fetched = first.evaluate("fetch('/admin/settings/').then((answer) => answer.text())")
    assert 'aria-label="Workspace: Test shop"' in fetched
    press(first, "Save")
    expect(first.get_by_text("You have switched to Second shop")).to_be_visible()
    with first.expect_popup() as opened:
        first.get_by_role("link", name="Switch to Test shop").click()
    expect(opened.value.get_by_label("Workspace: Test shop")).to_be_visible()
    first.reload()

    expect(first.get_by_label("Workspace: Renamed")).to_be_visible()
    names = {member.workspace.name for member in team.owner.memberships.all()}
    assert names == {"Renamed", "Second shop"}


def test_the_api_reference_works_under_the_content_security_policy(team, browsers):
    page = browsers.open(team.owner)
    page.get_by_role("link", name="API reference").click()
    expect(page.locator("[data-path='/api/v1/members']")).to_be_visible()


@pytest.mark.parametrize("colours", ["light", "dark"])
def test_axe_finds_nothing_serious(team, browsers, colours):
    link = ok(team.post("/invitations", {"email": "ana@shop.example"}), 201)["link"]
    inside = ["members", "keys", "keys/new", "settings", "history", "account/password"]
    found = []
    for user, addresses in [
        (None, ["/admin/login/", link, "/missing"]),
        (team.owner, [f"/admin/{name}/" for name in inside]),
    ]:
        page = browsers.open(user, color_scheme=colours)
        for address in addresses:
            page.goto(address)
            found += [
                (address, problem["id"], problem["nodes"][0]["html"])
                for problem in Axe().run(page).response["violations"]
                if problem["impact"] in ("serious", "critical")
            ]
    assert found == []
