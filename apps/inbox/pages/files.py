"""A customer's file, served so that nothing in it can run as Konektor."""

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header

from apps.inbox.attachments import ANY_TYPE, access_file, raster_type
from apps.inbox.pages.base import page
from apps.workspaces.access import Actor
from konektor.services.errors import Missing

_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@page
def attachment(request: HttpRequest, actor: Actor, id: str, inline: bool = False) -> HttpResponse:
    file = access_file(actor, id)
    data = bytes(file.data)
    content_type = raster_type(data) if inline else ANY_TYPE
    if content_type is None:
        raise Missing("image")
    disposition = {"Content-Disposition": content_disposition_header(not inline, file.name)}
    return HttpResponse(data, content_type, headers=_HEADERS | disposition)
