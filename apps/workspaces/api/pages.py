from typing import Any

from django.conf import settings
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from apps.workspaces.paging import page_of

PAGE_SIZE = 100


class Pages(BasePagination):
    next: str | None = None

    def paginate_queryset(self, queryset: Any, request: Request, view: object = None) -> list[Any]:
        page, cursor = page_of(queryset, request.query_params.get("cursor"), PAGE_SIZE)
        if cursor:
            address = settings.KONEKTOR_URL + request.get_full_path()
            self.next = replace_query_param(address, "cursor", str(cursor))
        return page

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
