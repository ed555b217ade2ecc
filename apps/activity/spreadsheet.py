"""The filtered list as CSV, a few hundred rows at a time."""

import asyncio
import csv
import io
import re
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from datetime import datetime
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import TextField
from django.db.models.functions import Cast
from django.http import StreamingHttpResponse
from django.utils import timezone

from apps.activity.finding import Search
from apps.activity.models import Call
from apps.workspaces.access import Actor
from apps.workspaces.runtime.database import aside

BATCH = 500
COLUMNS: dict[str, Any] = {
    "id": "id",
    "created_at": "created_at",
    "tool": "tool_name",
    "status": "status",
    "code": "code",
    "arguments": Cast("arguments", TextField()),  # The stored JSON, unparsed.
    "result": Cast("result", TextField()),
    "message": "message",
    "mismatch": "mismatch",
    "http_status": "http_status",
    "duration_ms": "duration_ms",
    "origin": "origin",
    "caller": "caller_name",
    "environment": "environment",
    "sector": "sector",
    "conversation": "conversation_name",
    "decided_by": "decided_by",
    "decided_at": "decided_at",
    "settled_by": "settled_by",
    "reason": "reason",
}

# A spreadsheet would run it, or take it for a number or a date and round or respell it.
_NOT_LEFT_ALONE = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]|[\s.(]*\d[\d\s.,:/%eE+()-]*\Z")


def export(actor: Actor, wanted: Mapping[str, Any]) -> StreamingHttpResponse:
    zone = ZoneInfo(actor.workspace.time_zone)
    name = f"activity-{timezone.localdate(timezone=zone)}.csv"
    return StreamingHttpResponse(
        _chunks(Search(actor, wanted), zone),
        content_type="text/csv; charset=utf-8",
        headers={
            "Content-Disposition": f'attachment; filename="{name}"',
            "Cache-Control": "no-store",
        },
    )


async def _chunks(search: Search, zone: ZoneInfo) -> AsyncIterator[bytes]:
    """Asynchronous, since under ASGI Django reads a plain iterator into memory first."""
    yield _lines([COLUMNS]).encode("utf-8-sig")  # Excel knows UTF-8 only by its mark.
    before = None
    while True:
        started = time.monotonic()
        chunk, before = await aside(_chunk, search, before, zone)
        worked = time.monotonic() - started
        yield chunk
        if before is None:
            return
        await asyncio.sleep(worked)  # Conversations get the interpreter at least half the time.


def _chunk(search: Search, before: UUID | None, zone: ZoneInfo) -> tuple[bytes, UUID | None]:
    page = search.page(BATCH, before)
    calls = Call.objects.filter(pk__in=page.ids).order_by("-pk").values_list(*COLUMNS.values())
    return _lines([_cell(value, zone) for value in call] for call in calls).encode(), page.before


def _cell(value: Any, zone: ZoneInfo) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _NOT_LEFT_ALONE.match(value) else value
    if isinstance(value, datetime):
        return value.astimezone(zone).isoformat(timespec="seconds")
    return value


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()
