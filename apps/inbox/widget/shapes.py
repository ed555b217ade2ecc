"""The widget's settings, as staff type them and as REST shows them."""

import re
from typing import Any

from django.conf import settings
from django.templatetags.static import static
from rest_framework import serializers

from apps.inbox.widget.models import Widget
from apps.inbox.widget.texts import LONGEST_TEXT, TEXTS
from apps.workspaces.api.serializers import ShortListField
from apps.workspaces.fields import secret_hint
from konektor.services.errors import Refusal
from konektor.services.net.egress import origin_of, parse_url

MOST_ORIGINS = 50
_THIS_MACHINE = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])([:/]|$)", re.IGNORECASE)
_ORIGIN = re.compile(r"https?://([\w-]+(\.[\w-]+)*|\[[\da-f:]+\]):\d+")


class WidgetSerializer(serializers.Serializer[Any]):
    enabled = serializers.BooleanField()
    origins = ShortListField(
        child=serializers.CharField(max_length=2_000, allow_blank=True),
        max_length=MOST_ORIGINS,
        help_text="The sites that may show it, such as `shop.example`.",
    )
    agent = serializers.CharField(allow_null=True, allow_blank=True, help_text="Its slug.")
    colour = serializers.CharField(help_text="Such as `#0f766e`.")
    texts = serializers.DictField(
        child=serializers.CharField(max_length=LONGEST_TEXT, allow_blank=True),
        help_text="Those left out stay as they are. A blank one goes back to its default.",
    )
    snippet = serializers.CharField(read_only=True)
    secret = serializers.CharField(read_only=True, help_text="Whole only when it is made.")

    def validate_origins(self, typed: list[str]) -> list[str]:
        return list(dict.fromkeys(_origin(text) for text in typed if text))

    def validate_colour(self, typed: str) -> str:
        digits = typed.lower().removeprefix("#")
        if not re.fullmatch(r"([0-9a-f]{3}){1,2}", digits):
            raise serializers.ValidationError("Give a colour such as #0f766e.")
        return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))

    def validate_texts(self, texts: dict[str, str]) -> dict[str, str]:
        if unknown := sorted(texts.keys() - TEXTS.keys()):
            detail = f"There is no text “{unknown[0]}”. There are: {', '.join(TEXTS)}."
            raise serializers.ValidationError(detail)
        return texts


def settings_of(widget: Widget) -> dict[str, Any]:
    return {
        "enabled": widget.enabled,
        "origins": widget.origins,
        "agent": widget.agent.slug if widget.agent else None,
        "colour": widget.colour,
    }


def widget_json(widget: Widget) -> dict[str, Any]:
    return settings_of(widget) | {
        "texts": widget.texts,
        "snippet": snippet(widget.workspace.slug),
        "secret": secret_hint(widget.secret) if widget.secret else "",
    }


def snippet(slug: str, identity: str = "") -> str:
    source = settings.KONEKTOR_URL + static("widget/widget.js")
    signed = f' data-identity="{identity}"' if identity else ""
    return f'<script src="{source}" data-workspace="{slug}"{signed} async></script>'


def _origin(typed: str) -> str:
    """A bare name or the address of any page, as a browser's Origin header spells it."""
    usual = "http://" if _THIS_MACHINE.match(typed) else "https://"
    try:
        url = parse_url(typed if re.match(r"\w+://", typed) else usual + typed)
        origin = "" if url.userinfo else origin_of(url)
    except Refusal:
        origin = ""
    if not _ORIGIN.fullmatch(origin):
        raise serializers.ValidationError(
            f"“{typed}” is not the address of one site. List each in full, like www.shop.example."
        )
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")
