"""Finds conversations by the words in their names, customer values, messages and notes.

A turn pays nothing for it: conversations are indexed in batches once they have gone quiet, and
a search first indexes the newest of those that are left. Words are cut and folded here, so
SQLite (FTS5) and PostgreSQL (GIN) find the same things.
"""

import re
import unicodedata
from datetime import timedelta
from uuid import UUID

from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from apps.inbox.models import Conversation, Kind, Message, SearchEntry
from apps.workspaces.models import Workspace
from apps.workspaces.runtime.sweeper import SWEEP_BATCH, sweep

QUIET_FOR = timedelta(seconds=30)
LONGEST_WORD = 64
MOST_WORDS = 20_000  # Of one conversation; its newest are kept.
MOST_TERMS = 12
NO_END = 2**63 - 1

_SEARCHED = (Kind.CUSTOMER, Kind.AGENT, Kind.STAFF, Kind.NOTE, Kind.SUMMARY)
_ACCENTS = re.compile("[\u0300-\u036f]")
# Thai, kana and Han are written without spaces, so each of their characters is a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,{LONGEST_WORD}}}")

_MATCHING = {
    "sqlite": """
        SELECT entry.id, entry.conversation_id
        FROM inbox_search JOIN inbox_searchentry entry ON entry.id = inbox_search.rowid
        WHERE inbox_search MATCH %(terms)s AND inbox_search.rowid < %(before)s
        ORDER BY inbox_search.rowid DESC LIMIT %(limit)s
    """,
    # GIN keeps no order, so it would fetch every match of a common word. The newest entries
    # fill a page for those, and the index is asked only when they do not.
    "postgresql": """
        WITH newest AS MATERIALIZED (
            SELECT id, conversation_id FROM (
                SELECT * FROM inbox_searchentry WHERE id < %(before)s ORDER BY id DESC LIMIT 1000
            ) latest
            WHERE array_to_tsvector(string_to_array(words, ' ')) @@ %(terms)s::tsquery
        ), indexed AS MATERIALIZED (
            SELECT id, conversation_id FROM inbox_searchentry
            WHERE (SELECT count(*) FROM newest) < %(limit)s
            AND array_to_tsvector(string_to_array(words, ' ')) @@ %(terms)s::tsquery
        )
        SELECT * FROM newest UNION SELECT * FROM indexed WHERE id < %(before)s
        ORDER BY id DESC LIMIT %(limit)s
    """,
}


def words_of(text: str) -> list[str]:
    """Case and accents make no difference."""
    return _WORD.findall(_ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold())


def find(
    workspace: Workspace, query: str, *, before: int = NO_END, limit: int
) -> list[tuple[int, Conversation]]:
    """Those with every word, newest first, each with its key for `before`."""
    terms = words_of(query)[:MOST_TERMS]
    if not terms:
        return []
    if _behind().exists():
        _index(_behind().order_by("-updated_at"))
    expression = _expression([_mark(workspace.pk), *terms])
    values = {"terms": expression, "before": before, "limit": limit}
    entries = list(SearchEntry.objects.raw(_MATCHING[connection.vendor], values))
    ours = Conversation.objects.in_bulk([entry.conversation_id for entry in entries])
    return [
        (entry.pk, conversation)
        for entry in entries
        if (conversation := ours.get(entry.conversation_id))
        and conversation.workspace_id == workspace.pk
    ]


@sweep
def index_quiet_conversations() -> int:
    quiet = _behind().filter(updated_at__lt=timezone.now() - QUIET_FOR)
    return _index(quiet.order_by("updated_at"))


def _behind() -> QuerySet[Conversation]:
    return Conversation.objects.filter(indexed__lt=F("length"))


def _mark(workspace_id: UUID) -> str:
    """A word that all of a workspace's entries hold, and that no text can give."""
    return f"§{workspace_id.hex}"


def _expression(terms: list[str]) -> str:
    """The last word may be unfinished. No term holds a quote or a backslash."""
    unfinished = len(terms[-1]) > 1
    if connection.vendor == "sqlite":
        return " ".join(f'"{term}"' for term in terms) + "*" * unfinished
    return " & ".join(f"'{term}'" for term in terms) + ":*" * unfinished


@transaction.atomic
def _index(behind: QuerySet[Conversation]) -> int:
    locked = behind.select_for_update(skip_locked=True)
    batch = locked.values_list("updated_at", "pk", "workspace_id", "name", "customer")[:SWEEP_BATCH]
    found = sorted(batch)
    if not found:
        return 0
    texts: dict[UUID, list[str]] = {key: [] for _, key, *_ in found}
    entries = SearchEntry.objects.filter(conversation__in=texts)
    known = dict(entries.values_list("conversation_id", "words"))
    said = Message.objects.filter(
        conversation__in=texts, position__gt=F("conversation__indexed"), kind__in=_SEARCHED
    )
    for key, text in said.values_list("conversation_id", "text"):
        texts[key].append(text)

    fresh = []
    for _, key, workspace_id, name, customer in found:
        new = words_of(" ".join([name, *map(str, customer.values()), *texts[key]]))
        words = dict.fromkeys([_mark(workspace_id), *new, *known.get(key, "").split()])
        fresh.append(SearchEntry(conversation_id=key, words=" ".join(list(words)[:MOST_WORDS])))
    entries.delete()
    SearchEntry.objects.bulk_create(fresh)
    Conversation.objects.filter(pk__in=texts).update(indexed=F("length"))
    return len(found)
