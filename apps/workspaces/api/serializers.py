import re
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from rest_framework import serializers
from rest_framework.fields import empty

from apps.workspaces.models import Environment, Role, Scope

MOST_CUSTOMER_VALUES = 32
MOST_SECTORS = 50


class ShortListField(serializers.ListField):
    """DRF would check every item before it counts them."""

    def __init__(self, *, max_length: int = 50, **options: Any) -> None:
        super().__init__(max_length=max_length, **options)
        self._most = max_length

    def run_child_validation(self, data: Any) -> Any:
        if len(data) > self._most:
            self.fail("max_length", max_length=self._most)
        return super().run_child_validation(data)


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
    scopes = ShortListField(child=serializers.ChoiceField(Scope.values), min_length=1)
    environment = serializers.ChoiceField(Environment.values, default=Environment.PROD.value)
    sector = SectorField(default="")
    customer = CustomerField(required=False, allow_null=True)
    hint = serializers.CharField(read_only=True)
    created_at = serializers.DateTimeField(read_only=True)


class IssuedKeySerializer(KeySerializer):
    key = serializers.CharField(help_text="Shown only this once.")


class SectorsField(ShortListField):
    def __init__(self, **options: Any) -> None:
        options.setdefault("help_text", "Empty means all.")
        super().__init__(child=SectorField(), max_length=MOST_SECTORS, **options)

    def to_internal_value(self, data: list[Any]) -> list[Any]:
        return sorted(set(filter(None, super().to_internal_value(data))))


class MemberSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(read_only=True)
    email = serializers.EmailField(source="user.email", read_only=True)
    name = serializers.CharField(source="user.name", read_only=True)
    role = serializers.ChoiceField(Role.values, required=False)
    sectors = SectorsField(required=False)
    created_at = serializers.DateTimeField(read_only=True)


class InvitationSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(read_only=True)
    email = serializers.EmailField(max_length=254)
    role = serializers.ChoiceField(Role.values, default=Role.MEMBER.value)
    sectors = SectorsField(default=list)
    send_email = serializers.BooleanField(source="mailed", default=False)
    expires_at = serializers.DateTimeField(read_only=True)

    def validate_email(self, email: str) -> str:
        return email.lower()


class IssuedInvitationSerializer(InvitationSerializer):
    link = serializers.URLField(allow_null=True, help_text="Shown once, and never if it is mailed.")


@cache
def time_zones() -> dict[str, str]:
    """By their names in lower case."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


class WorkspaceSerializer(serializers.Serializer[Any]):
    slug = serializers.CharField(read_only=True)
    name = serializers.CharField(max_length=100, required=False)
    time_zone = serializers.CharField(required=False)

    def validate_time_zone(self, name: str) -> str:
        if known := time_zones().get(name.lower().replace(" ", "_")):
            return known
        raise serializers.ValidationError("Name a time zone such as Asia/Jakarta or UTC.")


class WorkspaceWithLimitsSerializer(WorkspaceSerializer):
    limits = serializers.DictField(child=serializers.IntegerField(), read_only=True)


class ChangeSerializer(serializers.Serializer[Any]):
    field = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class AuditSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    actor = serializers.CharField()
    action = serializers.CharField()
    subject_kind = serializers.CharField()
    subject_id = serializers.CharField()
    subject_name = serializers.CharField()


class AuditWithChangesSerializer(AuditSerializer):
    changes = ChangeSerializer(many=True)


class AuditFilterSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField(required=False)
    actor = serializers.CharField(required=False)
    subject = serializers.CharField(required=False, help_text="An id.")
    search = serializers.CharField(required=False, help_text="A part of the subject's name.")
    since = serializers.DateField(required=False, help_text="In the workspace's time zone.")
    until = serializers.DateField(required=False, help_text="That day included.")
