"""The request that an imported tool would send, built from its examples or from samples."""

from konektor.services.executor.checks import check_buildable
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.schemas import parameter_schema
from konektor.services.executor.secrets import split_secrets
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import CallIdentity


def preview(tool, arguments=None):
    definition, _ = split_secrets(parse_definition(tool))
    check_buildable(definition)
    if arguments is None:
        arguments = {
            each.name: sample(parameter_schema(each)) if each.example is None else each.example
            for each in definition.parameters
        }
    prepared = PreparedTool(definition)
    values = prepared.check_arguments(arguments, with_sources=True)
    return prepared.show(prepared.freeze(values, CallIdentity("call-1", "shop")))


def sample(schema):
    if "enum" in schema:
        return schema["enum"][0]
    match schema.get("type"):
        case "object":
            fields = schema.get("properties", {})
            names = schema.get("required") or list(fields)[:1]
            return {name: sample(fields.get(name, {})) for name in names}
        case "array":
            return [sample(schema.get("items", {}))] * max(schema.get("minItems", 1), 1)
        case "integer" | "number":
            least = schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1)
            return min(least, schema.get("maximum", least))
        case "boolean":
            return True
    texts = {"date": "2026-01-31", "date-time": "2026-01-31T10:00:00Z", "time": "10:00:00"}
    return texts.get(schema.get("format"), "1" * max(schema.get("minLength", 1), 1))
