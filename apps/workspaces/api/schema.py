"""What every operation has in common in the OpenAPI schema."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers

PREFER_WAIT = OpenApiParameter(
    "Prefer",
    str,
    OpenApiParameter.HEADER,
    description="`wait=SECONDS`, up to 120: answer when the work has finished or paused.",
)


class ErrorSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    detail = serializers.CharField()

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        problems = serializers.ListField(child=serializers.CharField())
        return super().get_fields() | {
            "fields": serializers.DictField(child=problems, required=False)
        }


class Schema(AutoSchema):
    def get_description(self) -> str:  # type: ignore[override]
        scopes = self.view.scopes_for(self.method)  # type: ignore[attr-defined]
        needs = " or ".join(f"`{scope}`" for scope in scopes)
        return f"{super().get_description()}\n\nScope: {needs}.".strip()

    def _map_serializer_field(self, *args: Any, **options: Any) -> Any:
        mapped = super()._map_serializer_field(*args, **options)  # type: ignore[no-untyped-call]
        # "Exactly one of anything and null" would rule null out, since it is both.
        if mapped and {} in mapped.get("oneOf", ()):
            del mapped["oneOf"]
        return mapped

    def _get_response_bodies(self, direction: Any = "response") -> dict[str, Any]:
        error = self._get_response_for_code(ErrorSerializer, "400")  # type: ignore[no-untyped-call]
        bodies = super()._get_response_bodies(direction)
        return {**bodies, "default": {**error, "description": "An error."}}


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "apps.workspaces.api.auth.KeyAuthentication"
    name = "ApiKey"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, Any]:
        return {"type": "apiKey", "in": "header", "name": "X-API-Key"}
