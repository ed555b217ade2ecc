"""GET /widget/WORKSPACE: what the script needs to draw itself, for listed origins only."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from apps.inbox.widget.chat import longest_message
from apps.inbox.widget.visitors import Site, access_site
from apps.workspaces.api.errors import handle_exception
from apps.workspaces.runtime.asgi import Scope, Send, headers_of, send_bytes
from apps.workspaces.runtime.database import unit
from konektor.services import jsontext

PATH = re.compile(r"/widget/([\w-]+)")


async def serve_looks(scope: Scope, send: Send) -> None:
    origin, headers = headers_of(scope).get("origin", ""), [("Vary", "Origin")]
    try:
        site = await unit(access_site, scope["path"].rpartition("/")[2], origin)
    except Exception as error:
        refused = handle_exception(error)
        await send_bytes(send, refused.status_code, jsontext.dump_bytes(refused.data), headers)
    else:
        headers.append(("Access-Control-Allow-Origin", origin))
        await send_bytes(send, 200, jsontext.dump_bytes(_looks(site)), headers)


def _looks(site: Site) -> dict[str, Any]:
    colour = site.widget.colour
    return {
        "texts": site.widget.texts | {"agent": site.agent.name},
        "longest": longest_message(site),
        # Sent as data, so that a site's style-src need not name us.
        "styles": f"{_styles()}.widget{{--colour:{colour};--on-colour:{_readable_on(colour)}}}",
    }


@cache
def _styles() -> str:
    return (Path(__file__).parent.parent / "static/widget/widget.css").read_text()


def _readable_on(colour: str) -> str:
    """By WCAG's luminance. The better of black and white always passes 4.5:1."""
    red, green, blue = (((part / 255 + 0.055) / 1.055) ** 2.4 for part in bytes.fromhex(colour[1:]))
    return "#000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 else "#fff"
