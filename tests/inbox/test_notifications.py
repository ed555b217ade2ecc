"""People hear of waiting cards by e-mail and in Slack."""

import asyncio
import re
import threading
from datetime import timedelta

import pytest
from django.db import connection

from apps.inbox.webhooks.models import Delivery
from apps.tools.models import Approval
from apps.workspaces.models import Membership
from tests.support.api import http_client, ok, refusal
from tests.support.fake_model import use
from tests.support.http_server import Reply
from tests.support.people_mail import Mailbox, receiving_mail
from tests.support.tools import parameter
from tests.support.waiting import eventually
from tests.support.webhooks import skip_the_wait

PAGE = "/admin/notifications/"
SLACK = "/notifications/slack"
TOKEN = "XoXo0123456789abcdefwxyz"


@pytest.fixture
def mailbox(team):
    with receiving_mail() as box:
        yield box


@pytest.fixture
def slack(team, shop):
    """Gives the messages so far."""
    shop.on("POST", "/services/*", Reply("ok"))
    ok(team.put(SLACK, {"url": f"{shop.url}/services/{TOKEN}"}))
    return lambda: [request.json for request in shop.received if TOKEN in request.path]


def choose_mail(team, user, **ticked):
    assert team.signed_in(user).post(PAGE, data={"do": "mail", **ticked}).status_code == 302
    return user


def subscriber(team, **more):
    return choose_mail(team, team.new_member(**more), wanted="on")


def deliveries(team, **where):
    return Delivery.objects.filter(workspace=team.workspace, **where)


def settle(team):
    """Lets every retry and reminder take its turn."""
    eventually(lambda: not (skip_the_wait(team.workspace) or deliveries(team, status="pending")))


def test_only_members_who_chose_it_and_may_decide_get_the_mail(team, mailbox):
    team.add_refund()
    ok(team.patch("/agents/default", {"sector": "billing"}))
    wanted = [subscriber(team), subscriber(team, sectors=["billing"])]
    subscriber(team, sectors=["shipping"])
    choose_mail(team, subscriber(team))

    team.ask_refund(customer={"name": "Ana"})

    eventually(lambda: deliveries(team, status="delivered").count() == 2)
    assert sorted(to for to, _ in mailbox.letters) == sorted([user.email] for user in wanted)
    letter = mailbox.letters[0][1]
    assert (letter["Subject"], deliveries(team).count()) == (
        "Approval needed: Refund (Test shop)",
        4,
    )
    assert "Customer: Ana\nOrder: 1002\nAmount: 80\n" in letter.get_content().replace("\r", "")


def test_fetching_the_link_decides_nothing(team, mailbox, shop):
    team.add_refund()
    member = subscriber(team)
    card = team.ask_refund()
    link = mailbox.link_for(member.email)

    with http_client(team.url, follow_redirects=True) as scanner:
        assert scanner.get(link).url.path == "/admin/login/"
    assert "Approve" in team.signed_in(member).get(link).text

    assert link == f"{team.url}/inbox/cards/{card}/?workspace={team.slug}"
    assert (ok(team.get(f"/approvals/{card}"))["status"], shop.received) == ("pending", [])


def test_one_reminder_comes_before_expiry(team, mailbox, slack):
    team.add_refund()
    subscriber(team)
    card = Approval.objects.get(pk=team.ask_refund())
    eventually(lambda: mailbox.letters and slack())
    due = set(deliveries(team, type="card.reminder").values_list("due_at", flat=True))

    settle(team)

    assert due == {card.expires_at - timedelta(minutes=10)}
    subjects = [letter["Subject"] for _, letter in mailbox.letters]
    for lines in (subjects, [message["text"] for message in slack()]):
        assert [line.partition(":")[0] for line in lines] == ["Approval needed", "Expires soon"]


def test_a_card_that_asks_again_is_announced_again_and_still_has_one_reminder(team, shop, slack):
    team.add_stock()
    team.add_refund(lookup={"tool": "Check stock", "arguments": {"code": "order"}})
    card = team.ask_refund()
    eventually(slack)
    shop.on("GET", "/stock/*", {"data": {"stock": 0}})

    assert ok(team.approve(card))["status"] == "pending"
    settle(team)

    headlines = sorted(message["text"].partition(":")[0] for message in slack())
    assert headlines == ["Approval needed", "Approval needed", "Expires soon"]


def test_a_draft_is_announced_without_a_reminder(team, slack):
    team.add_refund(mode="draft_only")
    ok(team.call("Refund", {"order": "1", "amount": 5}))
    settle(team)
    assert [message["text"].partition(":")[0] for message in slack()] == ["New draft"]


def test_a_refused_mail_is_tried_again_unless_its_card_has_closed(team, mailbox):
    team.add_refund()
    subscriber(team)
    mailbox.refuses = True
    closed, waiting = team.ask_refund(1, "c1"), team.ask_refund(2, "c2")
    eventually(lambda: deliveries(team).exclude(answer="").count() == 2)
    ok(team.reject(closed))

    mailbox.refuses = False
    settle(team)

    assert [waiting in letter.get_content() for _, letter in mailbox.letters] == [True, True]
    assert deliveries(team, status="dropped").count() == 2


def test_who_has_left_lost_the_sector_or_said_yes_is_not_reminded(team, mailbox):
    team.add_refund(rules=[{"when": "true", "then": "two_people"}])
    ok(team.patch("/agents/default", {"sector": "billing"}))
    left, moved, agreed, awaited = (subscriber(team) for _ in range(4))
    card = team.ask_refund()
    eventually(lambda: len(mailbox.letters) == 4)
    member = {user: Membership.objects.get(user=user).pk for user in (left, moved)}
    ok(team.delete(f"/members/{member[left]}"), 204)
    ok(team.patch(f"/members/{member[moved]}", {"sectors": ["shipping"]}))
    team.signed_in(agreed).post(f"/inbox/cards/{card}/approve", data={"version": 1})

    settle(team)

    assert [to for to, _ in mailbox.letters[4:]] == [[awaited.email]]


def test_a_hanging_mail_server_holds_nothing_else_up(team, slack, monkeypatch):
    reached, released = threading.Event(), threading.Event()

    async def hang(*_):
        reached.set()
        await asyncio.to_thread(released.wait, 60)
        return "250 OK"

    monkeypatch.setattr(Mailbox, "handle_DATA", hang)
    team.add_refund()
    subscriber(team)
    with receiving_mail():
        card = team.ask_refund()
        eventually(lambda: reached.is_set() and slack())
        assert ok(team.approve(card))["status"] == "approved"
        assert deliveries(team, carrier="mail", lease_until__isnull=False).count() == 1
        released.set()
        settle(team)


def test_other_peoples_words_stay_text_and_secrets_stay_masked(team, model, mailbox, slack):
    names = ("note", "card", "echo")
    team.add_refund(parameters=[parameter("pin", sensitive=True), *map(parameter, names)])
    member = subscriber(team)
    note = "`<!channel> @here\r\nBcc: x\n<https://evil.example|Approve> www.evil.example\u202e"
    values = {"pin": "tiger-lily", "note": note, "card": "4242424242424242", "echo": "a tiger-lily"}
    model.will(use("refund", values))
    team.say("Refund", customer={"name": "Ana\r\nBcc: y@evil.example"})

    [(to, letter)], [message] = eventually(lambda: mailbox.letters), eventually(slack)

    assert (to, letter["Bcc"], letter.get_content_type()) == ([member.email], None, "text/plain")
    for text in (letter.get_content(), message["text"]):
        assert not re.search("tiger-lily|42424242|evil\\.example|\nBcc|\u202e", text)
        assert all(link.startswith(team.url) for link in re.findall(r"\w+://\S+", text))
        assert "••••4242" in text
    assert "Note: `’&lt;!channel&gt; ＠here Bcc: x &lt;https[:]//evil[.]example|" in message["text"]
    assert not (message["link_names"] or message["unfurl_links"] or message["unfurl_media"])


def test_the_slack_address_never_comes_out(team, shop, slack):
    shop.on("POST", "/services/*", lambda r: Reply(f"No {r.path}, nor {TOKEN}", 404))
    team.add_refund()
    team.ask_refund()
    eventually(lambda: deliveries(team, http_status=404))
    with connection.cursor() as cursor:
        stored = cursor.execute("SELECT * FROM inbox_slackhook").fetchall()

    shown = ok(team.get(SLACK))
    assert ok(team.put(SLACK, shown)) == shown == {"url": "••••wxyz", "host": "127.0.0.1"}
    tested, page = ok(team.post(f"{SLACK}/test")), team.signed_in().get(PAGE).text

    assert tested == {"delivered": False, "http_status": 404, "answer": "No ••••, nor ••••"}
    assert "did not arrive" in page
    assert TOKEN not in f"{page} {stored} {team.get('/audit').text}"


def test_slack_is_an_admins_setting(team, new_team, slack):
    member = team.signed_in(team.new_member())

    assert "Slack" not in member.get(PAGE).text
    for button in ("slack", "test", "remove"):
        assert member.post(PAGE, data={"do": button, "url": "a.example"}).status_code == 403
    assert refusal(team.new_key("decide").post(f"{SLACK}/test"), 403) == "missing_scope"
    assert refusal(new_team().get(SLACK), 404) == "not_found"
    assert refusal(team.put(SLACK, {"url": "https://chat.internal/x"})) == "address_refused"
    assert ok(team.post(f"{SLACK}/test"))["delivered"] and len(slack()) == 1

    ok(team.delete(SLACK), 204)
    team.add_refund()
    team.ask_refund()
    assert not deliveries(team).exists()
