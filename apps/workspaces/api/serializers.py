import re
from typing import Any

from rest_framework import serializers
from rest_framework.fields import empty

from apps.workspaces.models import Environment, Scope

MOST_CUSTOMER_VALUES = 32


class SectorField(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=50, allow_blank=True, allow_null=True, **options)

    def run_validation(self, data: Any = empty) -> Any:
        return super().run_validation(data) or ""

    def to_internal_value(self, data: str) -> str:
        return re.sub(r"\s+", " ", super().to_internal_value(data)).lower()


class CustomerField(serializers.DictField):
    """Values that the sender vouches for: `id`, `name`, `email`, `phone` and any others."""

    text = serializers.CharField(max_length=255, allow_blank=True)

    def to_internal_value(self, data: dict[str, Any]) -> dict[str, Any]:
        values = super().to_internal_value(data)
        if len(values) > MOST_CUSTOMER_VALUES:
            raise serializers.ValidationError(f"Give at most {MOST_CUSTOMER_VALUES} values.")
        cleaned = {}
        for name, value in values.items():
            try:
                is_text = name == "id" or isinstance(value, str)
                cleaned[name] = (
                    self.text.run_validation(value) if is_text and value is not None else value
                )
            except serializers.ValidationError as error:
                raise serializers.ValidationError({name: error.detail}) from None
        return {name: value for name, value in cleaned.items() if value not in (None, "")}


class KeySerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(read_only=True)
    name = serializers.CharField(max_length=100)
    scopes = serializers.ListField(child=serializers.ChoiceField(Scope.values), min_length=1)
    environment = serializers.ChoiceField(Environment.values, default=Environment.PROD.value)
    sector = SectorField(default="")
    customer = CustomerField(required=False, allow_null=True)
    hint = serializers.CharField(read_only=True)
    created_at = serializers.DateTimeField(read_only=True)


class IssuedKeySerializer(KeySerializer):
    key = serializers.CharField(help_text="Shown only this once.")
