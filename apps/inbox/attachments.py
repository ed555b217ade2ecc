"""What comes with a customer's message: files, kept in the database, and links, never fetched."""

import base64
import re
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from rest_framework import serializers

from apps.inbox.models import AttachedFile, Conversation
from apps.workspaces.access import Actor, parse_id
from apps.workspaces.models import Scope
from konektor.services.errors import Missing, Refusal
from konektor.services.net.egress import parse_url

MOST_ATTACHMENTS = 10
MOST_BYTES = 700_000  # For one message. As base64, they fit a request's 1 MB.
LONGEST_NAME = 200
ANY_TYPE = "application/octet-stream"

_TYPE = re.compile(r"[a-z0-9.+_-]{1,30}/[a-z0-9.+_-]{1,100}")
_HOST = re.compile(rb"[a-z0-9._:-]+")
_RASTERS = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}


class IncomingAttachmentSerializer(serializers.Serializer[Any]):
    """Give `data` or `url`."""

    name = serializers.CharField(default="", allow_blank=True, allow_null=True)
    content_type = serializers.CharField(default="", allow_blank=True, allow_null=True)
    data = serializers.CharField(  # type: ignore[assignment]
        required=False, allow_null=True, help_text="The file, as base64."
    )
    url = serializers.CharField(
        required=False, allow_null=True, max_length=2_000, help_text="It is shown, never fetched."
    )

    def validate_name(self, typed: str | None) -> str:
        """Without folders, and without the unseen characters that can disguise an ending."""
        line = " ".join(re.split(r"[/\\]", typed or "")[-1].split())
        return "".join(filter(str.isprintable, line))[-LONGEST_NAME:] or "attachment"

    def validate_content_type(self, typed: str | None) -> str:
        bare = (typed or ANY_TYPE).partition(";")[0].strip().lower()
        if not _TYPE.fullmatch(bare):
            raise serializers.ValidationError("Give a type such as image/png, or leave it out.")
        return bare

    def validate_data(self, typed: str | None) -> bytes | None:
        if typed is None:
            return None
        text = "".join(re.sub(r"^data:[^,]*;base64,", "", typed).split()).rstrip("=")
        try:
            return base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)
        except ValueError:
            raise serializers.ValidationError("Give the file's bytes as base64.") from None

    def validate_url(self, typed: str | None) -> str | None:
        if typed is None:
            return None
        try:
            url = parse_url(typed)
        except Refusal:
            url = None
        is_web = url and url.scheme in ("http", "https") and _HOST.fullmatch(url.raw_host)
        if not (url and is_web) or url.userinfo:
            raise serializers.ValidationError("Give an http or https address, with no user name.")
        return str(url)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if (attrs.get("data") is None) == (attrs.get("url") is None):
            raise serializers.ValidationError("Give either data or url.")
        return attrs


def check_size(given: list[dict[str, Any]]) -> None:
    if sum(len(each.get("data") or b"") for each in given) > MOST_BYTES:
        detail = (
            f"A message's files may have {MOST_BYTES:,} bytes together. "
            "Send a larger one as a link, in url."
        )
        raise Refusal("attachments_too_large", detail, field="attachments")


def keep(conversation: Conversation, given: Mapping[str, Any]) -> dict[str, Any]:
    """Stores a file, and gives what its message says of it."""
    about = {"name": given["name"], "content_type": given["content_type"]}
    if url := given.get("url"):
        return about | {"url": url, "host": parse_url(url).raw_host.decode()}
    file = AttachedFile.objects.create(conversation=conversation, data=given["data"], **about)
    is_image = raster_type(given["data"]) is not None
    return about | {"id": str(file.pk), "size": len(given["data"]), "is_image": is_image}


def raster_type(data: bytes) -> str | None:
    """By its first bytes, whatever the sender calls it. SVG is none: it can hold scripts."""
    return next((name for name, start in _RASTERS.items() if start.match(data)), None)


def access_file(actor: Actor, file_id: str | UUID) -> AttachedFile:
    actor.require(Scope.CONVERSE)
    ours = AttachedFile.objects.filter(conversation__workspace=actor.workspace)
    file = ours.filter(pk=parse_id(file_id, "attachment")).first()
    if file is None:
        raise Missing("attachment")
    return file
