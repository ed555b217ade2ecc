"""The chat widget on another origin, under a strict CSP, in a real browser."""

import threading
import time

import jwt
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.browsers import PHONE, WIDE
from tests.support.fake_model import use
from tests.support.http_server import FakeServer, Reply
from tests.support.inbox import button, open_inbox
from tests.support.tools import parameter

GREETING = "Hello! How can we help?"


@pytest.fixture
def site(team):
    with FakeServer() as server:
        snippet = ok(team.patch("/widget", {"enabled": True, "origins": [server.url]}))["snippet"]
        policy = (
            f"default-src 'none'; script-src {team.url}; require-trusted-types-for 'script'; "
            f"connect-src {team.url} {team.url.replace('http', 'ws')}"
        )
        html = (
            '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
            f"<title>Shop</title>{snippet}<main><h1>Shop</h1></main>"
        )
        headers = {"Content-Type": "text/html", "Content-Security-Policy": policy}
        server.on("GET", "/", Reply(html, headers=headers))
        yield server


def open_chat(page, site):
    page.goto(site.url)
    button(page, "Chat").click()
    return page


def say(page, text):
    page.get_by_role("textbox").fill(text)
    page.keyboard.press("Enter")


def said(page):
    return page.get_by_role("log").locator("p")


def test_a_visitor_orders_while_a_teammate_approves_on_a_phone(team, model, shop, site, browsers):
    order = {"name": "Order", "enabled": True, "method": "POST", "url": f"{shop.url}/orders"}
    team.add_tool(order | {"parameters": [parameter("product")]})
    shop.on("POST", "/orders", {"number": "1005"})
    thought = threading.Event()
    model.will(lambda _: thought.wait(15) and use("order", {"product": "mug"}), "It is order 1005.")
    inbox = open_inbox(browsers, team.new_member(), viewport=PHONE)
    page = open_chat(browsers.open(), site)

    say(page, "A mug, please")
    expect(page.get_by_role("status")).to_have_text("Writing a reply…")
    thought.set()
    expect(page.get_by_role("status")).to_have_text("Waiting for our team to confirm")
    page.reload()
    expect(page.get_by_role("status")).to_have_text("Waiting for our team to confirm")
    page.get_by_role("textbox").press("Escape")
    assert shop.received == []
    button(inbox, "Approve").click()

    expect(button(page, "Chat New reply")).to_be_focused()
    page.keyboard.press("Enter")
    expect(said(page)).to_contain_text([GREETING, "A mug", "needs to confirm", "It is order 1005."])
    expect(page.get_by_role("status")).to_be_empty()
    assert [request.json for request in shop.received] == [{"product": "mug"}]


def test_an_unlisted_site_shows_nothing_and_is_told_why(team, site, browsers):
    ok(team.patch("/widget", {"origins": ["shop.example"]}))
    page = browsers.open()

    with page.expect_console_message(lambda message: f"{site.url} is not listed" in message.text):
        page.goto(site.url)

    expect(page.locator("konektor-chat")).to_have_count(0)


@pytest.mark.parametrize("lost", ["the message", "the answer"])
def test_a_dropped_connection_loses_and_repeats_nothing(team, model, site, browsers, lost):
    page, lines = browsers.open(), []

    def relay(line):
        server = line.connect_to_server()
        lines.append(line)
        if len(lines) == 1 and lost == "the message":
            line.on_message(lambda text: line.close() if "Hello" in text else server.send(text))
        elif len(lines) == 1:
            server.on_message(lambda text: line.close() if "Hello" in text else line.send(text))

    page.route_web_socket("**/ws/widget/*", relay)
    say(open_chat(page, site), "Hello")

    expect(said(page)).to_have_text([GREETING, "Hello", "Done: Hello"])
    expect(page.get_by_role("alert")).to_be_empty()
    assert (len(lines), len(model.asked)) == (2, 1)


def test_what_is_typed_offline_lasts_over_a_reload(site, browsers):
    page, cut = browsers.open(), [True]
    page.route_web_socket(
        "**/ws/widget/*", lambda ws: ws.close() if cut else ws.connect_to_server()
    )
    say(open_chat(page, site), "Hello")
    page.get_by_role("textbox").fill("And also")
    expect(page.get_by_role("alert")).to_contain_text("No connection")

    cut.clear()
    page.reload()

    expect(said(page)).to_have_text([GREETING, "Hello", "Done: Hello"])
    expect(page.get_by_role("textbox")).to_have_value("And also")


def test_text_stays_text(team, model, site, browsers):
    hostile = f'<img src="{site.url}/x" onerror="alert(1)"> ![x]({site.url}/x) </p><script>'
    ok(team.patch("/widget", {"texts": {"greeting": hostile, "title": hostile}}))
    model.will(hostile)
    page = open_chat(browsers.open(), site)

    say(page, hostile)

    expect(said(page)).to_have_text([hostile] * 3)
    expect(page.locator("konektor-chat").locator("img, script, a")).to_have_count(0)
    assert "/x" not in [request.path for request in site.received]


def test_a_refused_message_goes_back_into_the_box(team, site, browsers):
    page = open_chat(browsers.open(), site)
    team.set_limits(message_characters=5)

    say(page, "Much too long")

    expect(page.get_by_role("alert")).to_contain_text("too long")
    expect(page.get_by_role("textbox")).to_have_value("Much too long")
    say(page, "Short")
    expect(said(page)).to_have_text([GREETING, "Short", "Done: Short"])


def test_each_user_of_a_browser_has_their_own_conversation(team, site, browsers):
    secret = ok(team.post("/widget/secret"))["secret"]
    page = open_chat(browsers.open(), site)

    def become(customer, lasts=600):
        token = customer and jwt.encode({"sub": customer, "exp": time.time() + lasts}, secret)
        page.evaluate("token => Konektor.identify(token)", token)

    for customer in ("7", "8", None):
        become(customer)
        say(page, f"I am {customer}")
        expect(said(page)).to_have_text([GREETING, f"I am {customer}", f"Done: I am {customer}"])
    become("7", lasts=-1)
    expect(page.get_by_role("alert")).to_contain_text("sign-in has run out")
    expect(said(page)).to_have_text([GREETING])
    become("7")
    expect(said(page)).to_have_text([GREETING, "I am 7", "Done: I am 7"])

    page.once("dialog", lambda question: question.accept())
    button(page, "New conversation").click()
    say(page, "Afresh")
    expect(said(page)).to_have_text([GREETING, "Afresh", "Done: Afresh"])


@pytest.mark.parametrize(
    ("viewport", "scheme", "colour"), [(WIDE, "light", "#ffd400"), (PHONE, "dark", "#0f766e")]
)
def test_axe_finds_nothing(team, site, browsers, viewport, scheme, colour):
    ok(team.patch("/widget", {"colour": colour}))
    page = open_chat(browsers.open(team.owner, viewport, color_scheme=scheme), site)
    say(page, "Hello")
    expect(said(page)).to_have_count(3)

    assert Axe().run(page).response["violations"] == []
    button(page, "Close the chat").click()
    assert Axe().run(page).response["violations"] == []
    page.goto("/admin/widget/")
    assert Axe().run(page, context="#content").response["violations"] == []


def test_the_settings_page_keeps_what_was_typed(team, browsers):
    page = browsers.open(team.owner)
    page.get_by_role("link", name="Chat widget").first.click()
    page.get_by_label("Show the chat").check()
    page.get_by_label("Sites", exact=True).fill("shop.example, *.shop.example")
    page.get_by_label("Greeting").fill("Halo!")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("“*.shop.example” is not")

    page.get_by_label("Sites", exact=True).fill("shop.example\nhttps://www.shop.example/cart")
    button(page, "Save").click()
    button(page, "Make a signing secret").click()

    secret, saved = page.locator("#secret").inner_text(), ok(team.get("/widget"))
    assert saved["origins"] == ["https://shop.example", "https://www.shop.example"]
    assert (saved["enabled"], saved["texts"]["greeting"]) == (True, "Halo!")
    assert saved["secret"].endswith(secret[-4:])
