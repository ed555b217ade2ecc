from typing import Any, get_args

from pydantic import BaseModel, Field
from rest_framework import serializers

from apps.tools.importers.results import Choice, FilledBy, Input, Skipped
from apps.tools.importing import FORMATS
from konektor.services.executor.definition import ToolDefinition


class ChoiceSerializer(serializers.Serializer[Choice]):
    filled_by = serializers.ChoiceField(get_args(FilledBy))
    value = serializers.JSONField(
        default=None, allow_null=True, help_text="For `fixed`. Null keeps the example."
    )

    def get_fields(self) -> dict[str, Any]:
        # Not declared above, since every serializer has an attribute of this name.
        source = serializers.CharField(
            default="", allow_blank=True, help_text="For `customer`, such as `customer.id`."
        )
        return super().get_fields() | {"source": source}

    def validate(self, attrs: dict[str, Any]) -> Choice:
        return Choice(**attrs)


class _FileText(serializers.CharField):
    """DRF's own checks go through a text one character at a time."""

    def __init__(self, **options: Any) -> None:
        super().__init__(trim_whitespace=False, allow_blank=True, **options)
        self.validators = []


class ImportSerializer(serializers.Serializer[Any]):
    format = serializers.ChoiceField(list(FORMATS))
    text = _FileText(default="")
    url = serializers.CharField(default="", allow_blank=True, help_text="In place of `text`.")
    documents = serializers.DictField(
        child=_FileText(), default=dict, help_text="The files that a WSDL names, by location."
    )
    choices = serializers.DictField(
        child=serializers.DictField(child=ChoiceSerializer()),
        default=dict,
        help_text="Who fills in each value: by operation, and then by input.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if bool(attrs["text"].strip()) == bool(attrs["url"]):
            raise serializers.ValidationError({"text": "Give either the text or its `url`."})
        return attrs


class Operation(BaseModel):
    operation: str
    notes: list[str]
    inputs: list[Input]


class ImportResult(BaseModel):
    tools: list[ToolDefinition] = Field(
        description="Unsaved, with blank secrets. Only Tool JSON can be switched on."
    )
    operations: list[Operation] = Field(description="One for each tool, in the same order.")
    skipped: list[Skipped]
