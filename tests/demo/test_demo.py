"""One running demo, from its sign-in to its shop's ledger."""

import secrets
from contextlib import closing

import pytest

from tests.demo.visitors import api_of, shop_of, sign_in
from tests.support.api import ok

WAITS = "A teammate needs to confirm this"


@pytest.fixture
def api(demo):
    api = api_of(demo)
    with closing(api.http):
        yield api


@pytest.fixture
def shop(demo):
    with shop_of(demo, demo.home) as client:
        yield client


@pytest.fixture
def chat():
    return secrets.token_hex(4)


def ledger(shop):
    return ok(shop.get("/ledger"))["entries"]


def test_its_data_stays_in_its_own_folder(demo):
    assert {path.name for path in demo.home.iterdir()} == {"demo", "log"}
    assert (demo.home / "demo").stat().st_mode & 0o077 == 0


def test_signing_in_leads_to_try_it_whose_suggestions_all_use_a_tool(demo, api, chat):
    page = sign_in(demo)

    assert (page.status_code, page.url.path) == (200, "/inbox/try/")
    assert "Scripted stand-in, not a real model" in page.text
    for number, text in enumerate(page.url.params.get_list("say")):
        api.say(text, f"{chat}-{number}")
    calls = [call for call in api.all("/calls") if call["conversation"].startswith(chat)]
    assert {(call["tool"], call["status"]) for call in calls} == {
        ("Check stock", "succeeded"),
        ("Shipping cost", "succeeded"),
        ("Order status", "succeeded"),
        ("Create order", "waiting"),
        ("Refund", "waiting"),
    }


def test_an_order_waits_and_reaches_the_shop_once(api, shop, chat):
    before = ledger(shop)

    [card] = api.say("Send me two backpacks to Boston", chat)["approvals"]
    assert ledger(shop) == before
    approval = ok(api.approve(card))

    [entry] = ledger(shop)[len(before) :]
    assert entry["key"] == approval["call"]
    assert api.texts(chat)[-1].endswith("confirmed: 2 × Canvas backpack, $182.90 with shipping.")
    assert "we have 5 in stock" in api.say("How many are left?", chat)["replies"][0]["text"]


def test_a_refund_is_reported_though_the_customer_went_on_talking(api, chat):
    [card] = api.say("Refund $10.05 on #1002 because a strap is torn", chat)["approvals"]
    assert "with our team" in api.say("Any news?", chat)["replies"][0]["text"]

    approval = ok(api.approve(card))

    assert approval["arguments"] == {
        "order_id": "1002",
        "amount_cents": 1005,
        "reason": "a strap is torn",
    }
    assert api.texts(chat)[-1].startswith("We have refunded $10.05 on order 1002.")


def test_a_rejection_and_the_shops_refusal_are_put_into_words(api, chat):
    ok(api.reject(api.say("Money back for order 1003!", chat)["approvals"][0], "It is on its way"))
    assert api.texts(chat)[-1] == "I am sorry, we cannot do that. Our team says: It is on its way."

    ok(api.approve(api.say("Refund $1,000 on order 1003", chat)["approvals"][0]))
    assert api.texts(chat)[-1].endswith("Only $63.90 of that order is left to refund.")


@pytest.mark.parametrize(
    "script",
    [
        ["do you have grey hoodies?", "we have 3 in stock"],
        ["Stock of ks-blk-l", "sold out"],
        ["Do you sell umbrellas?", "could not find that"],
        ["What does delivery cost?", "Which city", "New York", "$4.90", "and Oslo?", "$14.90"],
        ["Where’s my parcel?", "order number?", "It is #1004", "is being packed"],
        ["Status of order 9999", "could not find that order"],
        ["Show my orders", "e-mail", "Ben@example.com", "1002", "Refund the backpack", WAITS],
        ["Any black T-shirts?", "size L", "I'll take 2", "Which one", "M", "city", "Rome", WAITS],
        ["I want a mug", "Which city", "Ship it to Paris, please", WAITS],
        ["Buy 50 hoodies", "cannot place that order"],
        ["Hello!", "I can check stock", "Thanks", "welcome"],
        ["[Konektor update] outcome: {}", "I can check stock"],
        ["é" * 16_000, "I can check stock"],
    ],
    ids=lambda script: script[0][:30],
)
def test_the_stand_in_follows_plain_phrasings(api, chat, script):
    for text, expected in zip(script[::2], script[1::2], strict=True):
        assert expected in api.say(text, chat)["replies"][-1]["text"]


def test_the_stand_in_uses_only_the_tools_on_offer(api, chat):
    ok(api.post("/agents", {"slug": chat, "tools": ["Check stock"]}), 201)

    turn = api.say("Refund order 1001", chat, agent=chat)

    assert "cannot do that here" in turn["replies"][0]["text"]


def test_the_shop_wants_its_token(shop):
    assert ok(shop.get("/orders/1001"))["email"] == "ana@example.com"
    assert shop.get("/orders/1001", headers={"Authorization": "Bearer guess"}).status_code == 401


def test_the_shop_honours_an_idempotency_key(shop, chat):
    def refund(cents):
        body = {"order_id": "1004", "amount_cents": cents}
        return shop.post("/refunds", json=body, headers={"X-Idempotency-Key": chat})

    assert ok(refund(100), 201) == ok(refund(100), 201)
    assert [refund(200).status_code, refund(-1).status_code] == [409, 400]
    assert ok(shop.get("/orders/1004"))["refunded_cents"] == 100
