"""Only open time counts, and a customer is told when the team is back."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.inbox.webhooks.models import Delivery
from konektor.services.opening_hours import WEEKDAYS, OpeningHours, tidy_span
from tests.support.api import ok
from tests.support.fake_model import use
from tests.support.inbox import Page

JAKARTA = ZoneInfo("Asia/Jakarta")
STEP = timedelta(minutes=15)
CLOCK_CHANGES = [
    ("Europe/Berlin", datetime(2027, 3, 28, tzinfo=UTC)),
    ("Europe/Berlin", datetime(2027, 10, 31, tzinfo=UTC)),
    ("America/Santiago", datetime(2027, 4, 4, tzinfo=UTC)),  # At midnight.
    ("America/Santiago", datetime(2027, 9, 5, tzinfo=UTC)),
    ("Australia/Lord_Howe", datetime(2027, 10, 2, tzinfo=UTC)),  # By half an hour.
    ("Asia/Kathmandu", datetime(2027, 1, 1, tzinfo=UTC)),
]

quarters = st.integers(0, 14) | st.integers(0, 95)
spans = st.tuples(quarters, quarters).filter(lambda span: span[0] != span[1])


def open_steps(week, closed, zone, start, count):
    """Watches the clock on the wall, which never counts as going back."""
    latest, found = datetime.min, []
    for moment in (start + number * STEP for number in range(-8, count)):
        latest = max(latest, moment.astimezone(zone).replace(tzinfo=None))
        is_open = any(
            opens
            <= (latest - datetime.combine(day, time())) / STEP
            < closes + 96 * (closes < opens)
            for day in {latest.date(), latest.date() - timedelta(1)} - closed
            for opens, closes in week[day.weekday()]
        )
        if is_open and moment >= start:
            found.append(moment)
    return found


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    week=st.lists(st.lists(spans, max_size=3), min_size=7, max_size=7).filter(any),
    change=st.sampled_from(CLOCK_CHANGES),
    closed_days=st.sets(st.integers(-2, 3), max_size=2),
    lead=st.integers(0, 200),
)
def test_the_arithmetic_agrees_with_watching_the_clock(week, change, closed_days, lead):
    zone, day = change
    start, closed = day - lead * STEP, {day.date() + timedelta(days) for days in closed_days}
    stored = {
        name: ["-".join(f"{q // 4:02}:{q % 4 * 15:02}" for q in span) for span in its]
        for name, its in zip(WEEKDAYS, week, strict=True)
    }
    hours = OpeningHours(stored | {"closed_dates": list(map(str, closed))}, zone)

    expected = open_steps(week, closed, ZoneInfo(zone), start, 400)

    assert hours.open_between(start, start + 400 * STEP) == len(expected) * STEP
    for number, moment in list(enumerate(expected, 1))[::9]:
        assert hours.next_open(start) == expected[0]
        assert hours.after(start, number * STEP) == moment + STEP


@pytest.mark.parametrize(
    ("typed", "span"),
    [
        ("9-17", "09:00-17:00"),
        (" 9 AM to 5:30 p.m. ", "09:00-17:30"),
        ("09.00 \u2013 17.00", "09:00-17:00"),
        ("0900-1700", "09:00-17:00"),
        ("22-6", "22:00-06:00"),
        ("09:00-05:00", "09:00-05:00"),
        ("6pm-12am", "18:00-24:00"),
        ("0-24", "00:00-24:00"),
    ],
)
def test_a_span_is_read_as_people_type_it(typed, span):
    assert tidy_span(typed) == tidy_span(span) == span


@pytest.mark.parametrize("typed", ["9-5", "9:00-5:30", "1-5pm", "9-9", "9-25", "13pm-2am", "late"])
def test_an_unclear_span_is_refused(typed):
    with pytest.raises(ValueError, match="Write it like"):
        tidy_span(typed)


@pytest.fixture
def opening(team):
    """The team is away until 09:00 in two days, and then works for 15 minutes and from 13:00."""
    day = datetime.now(JAKARTA).date() + timedelta(2)
    ok(team.patch("/workspace", {"time_zone": "Asia/Jakarta"}))
    ok(team.put("/opening-hours", {WEEKDAYS[day.weekday()]: ["13-17", "9:00-9:15"]}))
    return datetime.combine(day, time(9), JAKARTA)


def test_a_card_and_its_reminder_count_only_open_time(team, shop, opening):
    team.add_refund()
    ok(team.put("/notifications/slack", {"url": f"{shop.url}/slack"}))

    card = ok(team.get(f"/approvals/{team.ask_refund()}"))

    assert datetime.fromisoformat(card["expires_at"]) == opening.replace(hour=13, minute=15)
    reminder = Delivery.objects.get(workspace=team.workspace, type="card.reminder")
    assert reminder.due_at == opening.replace(hour=13, minute=5)
    page = Page(team.signed_in())
    assert "13:15; the clock stops outside opening hours" in page.cards[0]
    assert page.texts("i-countdown") == []
    assert team.texts()[-1].endswith(f"back on {opening:%Y-%m-%d} at 09:00 (UTC+07:00).")


def test_a_customer_is_told_once_and_only_when_waiting_for_a_person(team, model, opening):
    ok(team.patch("/agents/default", {"away_message": "Kembali {day}/{month}, {time}. {x.y}"}))
    away = {"text": f"Kembali {opening.day}/{opening.month}, 09:00. {{x.y}}"}
    assert team.say("Hello")["replies"] == [{"text": "Done: Hello"}]

    model.will(use("hand_over_to_team", {"summary": "Help"}))
    assert team.say("A person")["replies"][1:] == [away]
    assert team.say("Anyone?")["replies"] == []

    team.say("Hello", "c2")
    ok(team.post("/conversations/c2/replies", {"text": "Working late."}), 201)
    assert team.say("Thanks", "c2")["replies"] == []

    ok(team.patch("/agents/default", {"auto_reply": False}))
    assert team.say("Hello", "c3")["replies"] == [away]
    ok(team.put("/opening-hours", {}))
    assert team.say("Hello", "c4")["replies"] == []


def test_hours_are_set_on_the_settings_page_and_over_rest(team):
    client = team.signed_in()
    form = {"hours": "", "monday": "9-12; 1pm-5pm", "sunday": "Closed", "closed_dates": "25 Dec"}

    refused = client.post("/admin/settings/", data=form)
    assert "Write dates like" in refused.text
    assert 'value="9-12; 1pm-5pm"' in refused.text
    client.post("/admin/settings/", data=form | {"closed_dates": "2027-12-26\r\n2027-12-25"})

    shown = ok(team.get("/opening-hours"))
    assert {name: values for name, values in shown.items() if values} == {
        "monday": ["09:00-12:00", "13:00-17:00"],
        "closed_dates": ["2027-12-25", "2027-12-26"],
    }
    assert ok(team.put("/opening-hours", shown)) == shown
    for bad in {"mon": ["9-17"]}, {"monday": "9-17"}, {"monday": [None]}, {"closed_dates": [1]}:
        assert ok(team.put("/opening-hours", bad), 400)["fields"]
