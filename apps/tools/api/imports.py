from collections.abc import Mapping
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.response import Response

from apps.tools.api.import_shapes import ImportResult, ImportSerializer
from apps.tools.importing import Choices, Offer, Reading
from apps.tools.importing_sources import Source, fetch_source
from apps.workspaces.access import Actor
from apps.workspaces.api.base import AsyncRequest, Endpoint
from apps.workspaces.models import Scope
from apps.workspaces.runtime.asgi import IMPORT_BYTES
from apps.workspaces.runtime.database import aside

_LEFT_BLANK = "The credentials in the import are left blank here. Enter them before you save."


class Imports(Endpoint):
    scopes = (Scope.CONFIGURE,)
    max_body = IMPORT_BYTES

    @extend_schema(request=ImportSerializer, responses=ImportResult)
    async def post(self, request: AsyncRequest) -> Response:
        """Reads a cURL command, an OpenAPI file, a WSDL or Tool JSON. Nothing is saved."""
        actor = await request.actor()
        given = await aside(lambda: ImportSerializer().run_validation(request.data))
        if given["url"]:
            source = await fetch_source(given["format"], given["url"])
        else:
            source = Source(given["format"], given["text"])
        source = source.with_documents(given["documents"])
        return Response(await aside(_result, actor, source, given["choices"]))


def _result(actor: Actor, source: Source, choices: Mapping[str, Choices]) -> dict[str, Any]:
    reading = Reading(actor, source)
    offers = reading.offers(choices)
    return {
        "tools": [offer.definition.as_json() for offer in offers],
        "operations": [_operation(offer) for offer in offers],
        "skipped": reading.skipped,
    }


def _operation(offer: Offer) -> dict[str, Any]:
    notes = offer.candidate.notes + ([_LEFT_BLANK] if offer.secrets else [])
    if needless := offer.candidate.needless_headers:
        notes.append(
            f"Drop these headers before saving: {', '.join(needless)}. They describe the browser "
            "or the connection."
        )
    if offer.definition.auth.kind == "oauth2_code":
        notes.append("Put this sign-in in an auth profile, connect it, and name that in `auth`.")
    return {"operation": offer.candidate.operation, "notes": notes, "inputs": offer.inputs()}


urlpatterns = [path("imports", Imports.as_view())]
