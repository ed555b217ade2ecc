"""The shapes of the tool endpoints. Tools themselves are validated by apps.tools.saving."""

from typing import Any, Literal
from uuid import UUID

from drf_spectacular.utils import extend_schema_field
from pydantic import BaseModel, Field, RootModel
from rest_framework import serializers

from apps.tools.calls.trials import Trial
from apps.tools.calls.verdicts import Replayed
from apps.workspaces.api.serializers import CustomerField
from apps.workspaces.models import Environment
from konektor.services.executor.definition import Mode, ToolDefinition


class ToolInput(ToolDefinition):
    input_schema: dict[str, Any] | None = Field(None, description="In place of `parameters`.")


class ForeignToolInput(ToolInput):
    """A whole tool, which may also use Orkeia's and Kernel's names."""

    id: str | None = Field(None, description="In place of `external_id`.")
    function: str | None = Field(
        None, alias="entryFunctionName", description="In place of `entry_function`."
    )
    execution_mode: Mode | None = Field(None, description="In place of `mode`.")


class ToolChanges(ToolInput):
    name: str = ""


class SavedTool(ToolDefinition):
    id: UUID
    wire_name: str = Field(description="Its name as the model and MCP clients see it.")
    input_schema: dict[str, Any]
    circuit: Literal["closed", "open", "half_open"] | None
    revision: int


class CatalogueEntry(BaseModel):
    """All that a key without the scope `configure` sees of a tool."""

    id: UUID
    name: str
    wire_name: str
    description: str
    mode: Mode
    reads_only: bool
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None


class OpenAiFunction(BaseModel):
    type: Literal["function"]
    function: dict[str, Any]


class ToolAsSeen(RootModel[SavedTool | CatalogueEntry]):
    pass


class ToolsAsSeen(BaseModel):
    results: list[SavedTool] | list[CatalogueEntry] | list[OpenAiFunction]
    next: str | None


class ToolFilterSerializer(serializers.Serializer[Any]):
    format = serializers.ChoiceField(
        ["openai"], required=False, help_text="Function definitions of what this key may use."
    )


@extend_schema_field(ToolInput)  # type: ignore[arg-type]
class UnsavedToolField(serializers.DictField):
    pass


class TrialInputSerializer(serializers.Serializer[Any]):
    tool = UnsavedToolField()
    arguments = serializers.DictField(default=dict)
    confirm = serializers.BooleanField(default=False, help_text="A write is sent only with this.")
    environment = serializers.ChoiceField(Environment.values, default=Environment.PROD.value)
    customer = CustomerField(
        default=None, allow_null=True, help_text="A sample, for its values and the ownership rule."
    )


class RulesInputSerializer(serializers.Serializer[Any]):
    rules = serializers.ListField(child=serializers.DictField(), required=False)
    mode = serializers.CharField(required=False, allow_null=True)


class ReplayedSerializer(serializers.Serializer[Replayed]):
    call = serializers.UUIDField(source="call.pk")
    arguments = serializers.JSONField(source="call.arguments")
    status = serializers.CharField(source="call.status", help_text="What did happen.")
    would = serializers.CharField(
        source="verdict.name", help_text="allow, approve, two_people, draft or deny."
    )
    why = serializers.CharField(source="verdict.why")


class ReplayedPageSerializer(serializers.Serializer[Any]):
    results = ReplayedSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class PreviewSerializer(serializers.Serializer[Any]):
    method = serializers.CharField()
    url = serializers.CharField()
    headers = serializers.DictField(child=serializers.CharField())
    body = serializers.CharField(allow_null=True)


class TrialSerializer(serializers.Serializer[Trial]):
    passed = serializers.SerializerMethodField()
    status = serializers.IntegerField(source="outcome.http_status", allow_null=True)
    duration_ms = serializers.IntegerField(source="outcome.duration_ms")
    preview = serializers.CharField(source="outcome.preview")
    code = serializers.SerializerMethodField()
    message = serializers.CharField(source="outcome.message")
    mismatch = serializers.CharField(source="outcome.mismatch")
    result = serializers.JSONField(source="outcome.result", allow_null=True)
    agent_receives = serializers.CharField()
    request = PreviewSerializer()

    def get_passed(self, trial: Trial) -> bool:
        return trial.outcome.status == "succeeded"

    def get_code(self, trial: Trial) -> str | None:
        return trial.outcome.code or None
