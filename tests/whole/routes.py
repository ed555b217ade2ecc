"""Every route, read from the URL configuration, and its address in a furnished workspace."""

import re
from dataclasses import dataclass

from django.urls import URLResolver, get_resolver

from tests.whole.furniture import AGENT, CONVERSATION

REST = "/api/v1/"
_PART = re.compile(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>")
# What an id names, by the word before it.
_KINDS = {
    "activity/call": "call",
    "agent": "agent",
    "approvals": "card",
    "attachments": "attachment",
    "auth-profiles": "profile",
    "authprofile": "profile",
    "calls": "call",
    "cards": "card",
    "certificateprofile": "certificate",
    "conversations": "conversation",
    "deliveries": "delivery",
    "invitations": "invitation",
    "keys": "key",
    "members": "member",
    "mtls-profiles": "certificate",
    "tool": "tool",
    "tools": "tool",
    "webhooks": "webhook",
    "widget": "workspace",
}
_NOT_IDS = {"token": "unknown", "uidb36": "1", "key": "unknown", "app_label": "tools", "url": "x"}


@dataclass(frozen=True)
class Route:
    pattern: str  # Such as /admin/members/{id}/
    methods: tuple[str, ...]

    @property
    def is_rest(self):
        return self.pattern.startswith(REST)

    @property
    def names_a_row(self):
        return bool(set(re.findall(r"{(\w+)}", self.pattern)) - set(_NOT_IDS))

    def address(self, ids):
        return self.pattern.format_map(parts_of(self.pattern, ids))


def parts_of(pattern, ids):
    known = _NOT_IDS | ({"slug": AGENT, "name": CONVERSATION} if REST in pattern else {})
    parts = {}
    for part in re.finditer(r"{(\w+)}", pattern):
        before = pattern[: part.start()]
        kinds = (kind for word, kind in _KINDS.items() if before.endswith(f"/{word}/"))
        kind = next(kinds, None)
        assert kind or part[1] in known, f"Add what {pattern} names to _KINDS and to furnish()."
        parts[part[1]] = known.get(part[1]) or ids[kind]
    return parts


def routes_in(patterns, start="/"):
    for each in patterns:
        own = str(each.pattern).removeprefix("^").removesuffix("$")
        pattern = start + _PART.sub(lambda part: f"{{{part[1] or part[2]}}}", own)
        if isinstance(each, URLResolver):
            yield from routes_in(each.url_patterns, pattern)
        elif pattern.startswith(REST):
            view = each.callback.view_class
            yield Route(
                pattern, tuple(m.upper() for m in view.http_method_names if hasattr(view, m))
            )
        else:
            yield Route(pattern, ("GET", "POST"))


def http_routes():
    return list(dict.fromkeys(routes_in(get_resolver().url_patterns)))
