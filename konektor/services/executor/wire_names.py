"""The name under which a model or an MCP client sees a tool."""

import hashlib
import re
import unicodedata
from collections.abc import Container

STATUS_TOOL = "get_call_status"  # The MCP server's own, which no tool may shadow.
HAND_OVER_TOOL = "hand_over_to_team"  # An agent's own, likewise.

_LONGEST = 64


def wire_name(name: str, taken: Container[str]) -> str:
    unaccented = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    stem = re.sub(r"[^a-z0-9_-]+", "_", unaccented).strip("_-")
    candidate = stem if stem[:1].isalpha() else f"tool_{stem}".rstrip("_")
    is_free = candidate not in taken and candidate not in (STATUS_TOOL, HAND_OVER_TOOL)
    if stem and len(candidate) <= _LONGEST and is_free:
        return candidate
    digest = name
    while True:
        digest = hashlib.sha256(digest.encode(errors="replace")).hexdigest()[:6]
        if (marked := f"{candidate[: _LONGEST - 7]}_{digest}") not in taken:
            return marked
