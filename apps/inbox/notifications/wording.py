"""A card as an e-mail or a chat message, in which nobody else's words can act."""

import re
from collections.abc import Callable, Iterator
from html import escape
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.urls import reverse
from django.utils import dateformat

from apps.tools.calls.card_facts import facts_of
from apps.tools.models import Approval
from apps.workspaces.models import Workspace
from konektor.services.executor.templates import as_text
from konektor.services.policy.masks import without_card_numbers

LONGEST_VALUE = 200
MOST_LINES = 12

# What mail and chat programs take for a link: a scheme, or a dot before a top-level domain.
_LINKING = re.compile(r":(?=//)|(?<=\S)[.。．｡](?=[^\W\d_]{2})")


def mail_for(workspace: Workspace, card: Approval, *, reminder: bool) -> tuple[str, str]:
    """The subject and the body."""
    subject = _headline(workspace, card, reminder, _inert).replace("=?", "= ?")  # Encoded words.
    settings_page = _address(workspace, "admin:notifications")
    body = f"{_body(workspace, card, _inert)}\n\nTo stop these e-mails: {settings_page}\n"
    return subject, body


def slack_for(workspace: Workspace, card: Approval, *, reminder: bool) -> dict[str, Any]:
    headline = _headline(workspace, card, reminder, _quoted)
    return _slack_message(f"{headline}\n{_body(workspace, card, _quoted)}")


def slack_test(workspace: Workspace) -> dict[str, Any]:
    name = _quoted(workspace.name)
    return _slack_message(f"This is a test from Konektor. Waiting cards of {name} will show here.")


def _slack_message(text: str) -> dict[str, Any]:
    return {"text": text, "link_names": False, "unfurl_links": False, "unfurl_media": False}


def _headline(
    workspace: Workspace, card: Approval, reminder: bool, safe: Callable[[str], str]
) -> str:
    news = "Expires soon" if reminder else "Approval needed" if card.expires_at else "New draft"
    return f"{news}: {safe(card.call.tool_name)} ({safe(workspace.name)})"


def _body(workspace: Workspace, card: Approval, safe: Callable[[str], str]) -> str:
    call = card.call
    lines = [f"{safe(call.caller_name)} wants to run {safe(call.tool_name)}.", ""]
    facts = list(_facts(card))
    lines += [f"{_inert(label)}: {safe(text)}" for label, text in facts[:MOST_LINES]]
    if len(facts) > MOST_LINES:
        lines.append("The other values are on the card.")
    lines.append("")
    if card.expires_at:
        local = card.expires_at.astimezone(ZoneInfo(workspace.time_zone))
        lines.append(f"It expires on {dateformat.format(local, 'j M, H:i T')}.")
    lines.append(f"Open the card to decide: {_address(workspace, 'inbox:card', card.pk)}")
    return "\n".join(lines).replace("\n\n\n", "\n\n")


def _facts(card: Approval) -> Iterator[tuple[str, str]]:
    """The call's own arguments are the masked ones, so they decide what may be shown."""
    customer, masked = card.frozen["customer"], card.call.arguments
    if who := customer.get("name") or customer.get("email"):
        yield "Customer", without_card_numbers(as_text(who))
    for value in facts_of(card).values:
        if value.display and value.editable and value.name in masked:
            whole = masked[value.name] == card.frozen["values"][value.name]
            label = re.sub(r"[^\w ]", "", value.label)
            yield label, value.display if whole else as_text(masked[value.name])


def _address(workspace: Workspace, page: str, *parts: object) -> str:
    return settings.KONEKTOR_URL + reverse(page, args=parts, query={"workspace": workspace.slug})


def _inert(text: str) -> str:
    """One short line, with no hidden characters and nothing that would become a link."""
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    line = line if len(line) <= LONGEST_VALUE else line[:LONGEST_VALUE] + "…"
    return _LINKING.sub(r"[\g<0>]", line)


def _quoted(text: str) -> str:
    """As code, which Slack and its look-alikes leave unformatted, and unable to mention anyone."""
    return f"`{escape(_inert(text), quote=False).replace('`', '’').replace('@', '＠') or ' '}`"
