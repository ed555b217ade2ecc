"""Activity as CSV."""

import csv
import io
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.activity import spreadsheet
from apps.activity.models import Call
from tests.support.activity import ACTIVITY, past_call
from tests.support.api import ok, refusal


def rows_of(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def exported(team, api=None, **query):
    return (api or team).get("/calls.csv", params=query)


def test_the_filtered_list_is_streamed_to_a_member_and_to_a_key(team, monkeypatch):
    monkeypatch.setattr(spreadsheet, "BATCH", 7)
    now = timezone.now()
    Call.objects.bulk_create(
        past_call(
            team,
            now - timedelta(minutes=n),
            status="failed" if n % 2 else "succeeded",
            arguments={"név": n},
            duration_ms=n,
        )
        for n in range(60)
    )

    response = team.signed_in(team.new_member()).get(f"{ACTIVITY}export/?status=failed&tool=")

    assert response.headers["transfer-encoding"] == "chunked"
    assert response.headers["content-disposition"].startswith('attachment; filename="activity-')
    found = [(row["arguments"], row["duration_ms"]) for row in rows_of(response)]
    assert found == [(f'{{"név":{n}}}', str(n)) for n in range(1, 60, 2)]
    assert exported(team, status="failed").content == response.content


@pytest.mark.parametrize(
    "text",
    ["=1+1", " =A1", "+62812345678", "-2", "@SUM(A1)", "\tx", "12345678901234567890", "007", "1E5"],
)
def test_what_a_spreadsheet_would_change_is_marked_as_text(team, text):
    past_call(team, conversation_name=text, reason=text, message='a "b",\nc').save()

    [row] = rows_of(exported(team))

    assert row["conversation"] == row["reason"] == f"'{text}"
    assert (row["tool"], row["message"]) == ("Check stock", 'a "b",\nc')


def test_a_key_needs_the_scope_and_gets_its_own_sector(team, new_team):
    Call.objects.bulk_create(
        [past_call(team, sector="sales"), past_call(team, sector="billing"), past_call(new_team())]
    )

    [row] = rows_of(exported(team, team.new_key("read", sector="sales")))

    assert row["sector"] == "sales"
    assert refusal(exported(team, team.new_key("call")), 403) == "missing_scope"
    assert list(ok(exported(team, since="soon"), 400)["fields"]) == ["since"]
    assert team.signed_in().get("/api/v1/calls.csv").status_code == 401
