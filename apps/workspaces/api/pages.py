from typing import Any

from django.conf import settings
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from apps.workspaces.access import parse_id

PAGE_SIZE = 100


class Pages(BasePagination):
    """Newest first, by id, so that a page costs the same however deep it is."""

    next: str | None = None

    def paginate_queryset(self, queryset: Any, request: Request, view: object = None) -> list[Any]:
        if cursor := request.query_params.get("cursor"):
            queryset = queryset.filter(pk__lt=parse_id(cursor, "page"))
        found = list(queryset.order_by("-pk")[: PAGE_SIZE + 1])
        if len(found) > PAGE_SIZE:
            address = settings.KONEKTOR_URL + request.get_full_path()
            self.next = replace_query_param(address, "cursor", str(found[PAGE_SIZE - 1].pk))
        return found[:PAGE_SIZE]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {"results": schema, "next": {"type": ["string", "null"]}},
        }

    def get_schema_operation_parameters(self, view: object) -> list[dict[str, Any]]:
        return [{"name": "cursor", "in": "query", "required": False, "schema": {"type": "string"}}]
