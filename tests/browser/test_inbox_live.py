"""Working in an inbox that changes by itself."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.db import transaction
from playwright.sync_api import expect

from apps.workspaces import outbox
from apps.workspaces.models import Membership
from tests.support.api import ok
from tests.support.browsers import PHONE, WIDE
from tests.support.fake_model import use
from tests.support.http_server import DROP
from tests.support.inbox import address_of, button, open_inbox

MARKUP = '<img src="x" class="planted"><script>throw 1</script>'
EXPOSE_SOCKET = """
    window.WebSocket = class extends WebSocket {
        constructor(address) { super(address); window.socket = this; }
    };
"""
RECORD_ALERTS = """
    window.alerts = [];
    document.hasFocus = () => false;
    OscillatorNode.prototype.start = () => {};
    OscillatorNode.prototype.stop = () => alerts.push("tone");
    window.Notification = class {
        static permission = "granted";
        static requestPermission = async () => "granted";
        constructor(title) { alerts.push(title); }
    };
"""


def row(page, name):
    return page.locator(".i-row", has=page.get_by_text(name, exact=True))


def test_typing_survives_updates_and_each_conversation_keeps_its_draft(team, model, browsers):
    team.say("Hello", "c1")
    team.say("Hello", "c2")
    page = open_inbox(browsers, team.owner, address_of(team))
    reply = page.get_by_label("Reply to the customer")

    reply.press_sequentially("Dear Ana")
    page.keyboard.press("Home")
    team.say("Are you there?")
    expect(page.get_by_role("log")).to_contain_text("Done: Are you there?")
    page.keyboard.type("Yes. ")
    row(page, "c2").click()
    expect(reply).to_have_value("")
    row(page, "c1").click()
    expect(reply).to_have_value("Yes. Dear Ana")
    page.reload()
    model.will("How can I help?")
    button(page, "Suggest a reply").click()
    expect(reply).to_have_value("Yes. Dear Ana\n\nHow can I help?")
    assert len(team.texts()) == 4
    reply.press("Control+Enter")

    expect(reply).to_have_value("")
    assert team.texts()[4:] == ["Yes. Dear Ana\n\nHow can I help?"]


def test_a_reason_outlives_updates_and_even_its_card(team, browsers):
    team.add_refund()
    card = team.ask_refund()
    page = open_inbox(browsers, team.owner)
    reason = page.get_by_label("Reason")

    reason.press_sequentially("Already")
    team.say("Any news?")
    expect(page.get_by_role("article")).to_contain_text("Any news?")
    page.keyboard.type(" shipped")
    ok(team.approve(card))

    expect(page.get_by_role("article")).to_contain_text("Succeeded")
    expect(reason).to_have_value("Already shipped")
    expect(button(page, "Reject")).to_have_count(0)


def test_nothing_moves_under_the_pointer(team, browsers):
    team.add_refund()
    first = team.ask_refund(1, "c1")
    team.ask_refund(2, "c2")
    page = open_inbox(browsers, team.owner, "/inbox/?view=all")
    approve = button(page, "Approve").last
    approve.hover()
    place = pytest.approx(approve.bounding_box(), abs=1)

    ok(team.reject(first))
    expect(page.get_by_role("article").first).to_contain_text("Rejected")
    assert approve.bounding_box() == place
    for text in ("One", "Two " * 80, "Three"):
        team.say(text, "c2")
        expect(page.get_by_role("article").last).to_contain_text(text.strip())
        assert approve.bounding_box() == place

    row(page, "c2").hover()
    team.say("Me first", "c1")
    expect(row(page, "c1")).to_contain_text("Done: Me first")
    expect(page.locator(".i-row-name")).to_have_text(["c2", "c1"])
    approve.hover()
    expect(page.locator(".i-row-name")).to_have_text(["c1", "c2"])


def test_a_dropped_socket_catches_up(team, browsers):
    team.add_refund()
    page = browsers.open(team.owner)
    page.add_init_script(EXPOSE_SOCKET)
    page.goto("/inbox/")
    expect(page.locator("#connection")).to_have_text("Live")

    page.context.set_offline(True)
    page.evaluate("socket.close()")
    expect(page.get_by_text("What you see may be out of date")).to_be_visible()
    team.ask_refund(1, "c1")
    expect(page.get_by_role("article")).to_have_count(0)
    page.context.set_offline(False)

    expect(page.get_by_role("article")).to_have_count(1)
    expect(page.get_by_text("What you see may be out of date")).to_be_hidden()
    team.ask_refund(2, "c2")
    expect(page.get_by_role("article")).to_have_count(2)


def test_a_page_stays_in_its_workspace_when_another_tab_switches(team, new_team, browsers):
    other = new_team()
    Membership.objects.create(workspace=other.workspace, user=team.owner)
    team.add_refund()
    page = open_inbox(browsers, team.owner)
    with page.context.new_page() as tab:
        tab.goto(f"/inbox/?workspace={other.slug}")

    team.ask_refund()
    button(page, "Approve").click()

    expect(page.get_by_role("article")).to_contain_text("Succeeded")


def test_a_removed_member_is_told(team, browsers):
    user = team.new_member()
    page = open_inbox(browsers, user)

    Membership.objects.get(user=user).delete()
    transaction.atomic(outbox.rights_changed.emit)(team.workspace)

    expect(page.get_by_text("no longer a member here")).to_be_visible()


def test_a_new_card_is_heard_and_announced(team, browsers):
    team.add_refund()
    page = open_inbox(browsers, team.owner)
    page.evaluate(f"() => {{ {RECORD_ALERTS} }}")
    button(page, "Alerts").click()
    page.get_by_label("Show a notification").check()

    team.ask_refund()

    expect(page.locator(".i-card")).to_have_count(1)
    assert page.evaluate("alerts") == ["tone", "tone", "Assistant wants to run Refund"]


def test_the_keyboard_works_the_inbox(team, browsers):
    team.add_refund()
    team.ask_refund()
    page = open_inbox(browsers, team.owner)

    page.keyboard.press("j")
    expect(page.get_by_role("log")).to_be_visible()
    expect(page.locator(".i-unread")).to_have_count(0)
    page.keyboard.type("nCheck the address")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".is-note")).to_contain_text("Check the address")

    page.keyboard.press("Escape")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()
    for key in ("Escape", "a", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("article")).to_contain_text("Succeeded")


def test_words_typed_outside_a_field_press_nothing(team, browsers):
    team.add_refund()
    team.ask_refund()
    page = open_inbox(browsers, team.owner, address_of(team))
    page.evaluate("addEventListener('submit', (event) => (window.pressed = event.target.action))")

    for words in ("a lot\n", "hola\n", "c u at the box\n"):
        page.keyboard.type(words)

    assert page.evaluate("window.pressed") is None


def test_a_conversation_is_found_assigned_and_closed(team, browsers):
    team.say("A blue shirt", "c1")
    team.say("A red hat", "c2")
    page = open_inbox(browsers, team.owner)

    page.keyboard.type("/shir")
    expect(page.locator(".i-row-name")).to_have_text(["c1"])
    row(page, "c1").click()
    page.get_by_label("Assigned to").select_option(label="Me")
    expect(page.locator("#view-mine .i-count")).to_have_text("1")
    button(page, "Close").click()

    expect(button(page, "Reopen")).to_be_visible()
    expect(page.get_by_label("Search conversations")).to_have_value("shir")
    page.go_back()
    expect(page.get_by_role("log")).to_have_count(0)


def test_text_from_customers_models_and_tools_stays_text(team, model, shop, browsers):
    team.add_stock()
    team.add_refund()
    shop.on("GET", "/stock/*", {"name": MARKUP})
    team.say("Hello")
    page = open_inbox(browsers, team.owner, address_of(team))
    model.will(use("check_stock", {"code": "A"}), MARKUP)
    model.will(use("refund", {"order": MARKUP, "amount": 1}))

    team.say(MARKUP, customer={"name": MARKUP})
    team.say("Refund it")

    expect(page.get_by_role("article")).to_contain_text(MARKUP)
    expect(page.locator(".i-bubble", has_text=MARKUP)).to_have_count(2)
    expect(page.locator(".planted")).to_have_count(0)


@pytest.mark.parametrize(
    ("viewport", "scheme"), [(WIDE, "light"), (WIDE, "dark"), (PHONE, "light")]
)
def test_axe_finds_nothing_serious(team, model, shop, browsers, viewport, scheme):
    team.add_stock()
    team.add_refund()
    shop.on("POST", "/refunds", DROP)
    model.will(use("check_stock", {"code": "A"}))
    team.say("Stock?")
    ok(team.approve(team.ask_refund()))
    team.ask_refund()
    ok(team.post("/conversations/c1/replies", {"text": "Looking into it"}), 201)
    page = open_inbox(browsers, team.owner, viewport=viewport, color_scheme=scheme)

    def serious():
        found = Axe().run(page).response["violations"]
        grave = [each for each in found if each["impact"] in ("serious", "critical")]
        return [(each["id"], node["html"]) for each in grave for node in each["nodes"]]

    button(page, "Edit").click()
    assert serious() == []
    for address in (address_of(team), "/inbox/try/?customer.id=1&say=Hello"):
        page.goto(address)
        expect(page.locator("#connection")).to_have_text("Live")
        assert serious() == []


def test_a_card_shows_and_can_be_approved_while_the_page_cannot_load(team, shop, browsers):
    team.add_refund()
    page = open_inbox(browsers, team.owner)
    page.route(lambda url: "/approve" not in url, lambda _: None)

    team.ask_refund()
    expect(page.get_by_role("timer")).to_contain_text("Expires in")
    expect(page.get_by_text("its card appears here by itself")).to_have_count(0)
    expect(page.locator("#view-approval .i-count")).to_have_text("1")
    team.say("Wait, not all of it")
    expect(page.get_by_role("article")).to_contain_text("After this card Wait, not all of it")
    button(page, "Approve").click()

    expect(page.get_by_role("article")).to_contain_text("Succeeded")
    assert len(shop.requests("POST")) == 1


def test_an_older_load_keeps_a_newer_card_and_what_is_typed_on_it(team, browsers):
    team.add_refund()
    page, held = open_inbox(browsers, team.owner), []
    page.route("**/inbox/?*", lambda route: held.append((route, route.fetch())))
    team.say("Hello", "c2")
    while not held:
        page.wait_for_timeout(20)

    team.ask_refund()
    button(page, "Edit").click()
    page.get_by_label("Amount").fill("12")
    route, older = held[0]
    assert "i-card" not in older.text()
    route.fulfill(response=older)
    while len(held) < 2:  # It asks again only once it has shown that one.
        page.wait_for_timeout(20)

    expect(page.get_by_label("Amount")).to_be_focused()
    expect(page.get_by_label("Amount")).to_have_value("12")
