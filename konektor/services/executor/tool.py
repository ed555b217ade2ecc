"""A tool with everything prepared that its calls share."""

from collections.abc import Mapping
from typing import Any

from konektor.services.executor import money, schemas, signing, templates
from konektor.services.executor.arguments import TYPE_WORDS, ArgumentChecker
from konektor.services.executor.body_secrets import body_format
from konektor.services.executor.building import RequestBuilder
from konektor.services.executor.definition import Auth, ToolDefinition
from konektor.services.executor.secrets import secret_pairs
from konektor.services.executor.values import CallIdentity, FrozenRequest


class PreparedTool:
    """Built once for each revision, from a checked definition without its secrets."""

    def __init__(self, definition: ToolDefinition) -> None:
        self.definition = definition
        self._arguments = ArgumentChecker(definition.parameters)
        self._money = [one for one in definition.parameters if one.type == "money"]
        self.builder = RequestBuilder(definition)
        self.secret_pairs = list(secret_pairs(definition).values())
        self.body_format = body_format(definition)
        self.may_repeat = may_repeat(definition)
        self.input_schema = schemas.object_schema(p for p in definition.parameters if not p.source)
        self.model_schema = schemas.simplified(self.input_schema)
        self.model_schema.setdefault("properties", {})
        self.model_description = definition.description or definition.name
        if definition.return_type:
            self.model_description += f"\nReturns {TYPE_WORDS[definition.return_type]}."
        schema = definition.output_schema
        self.output_validator = schemas.validator(schema, "output_schema") if schema else None

    def check_arguments(self, arguments: Any, *, with_sources: bool = False) -> dict[str, Any]:
        return self._arguments.check(arguments, with_sources)

    def freeze(self, values: Mapping[str, Any], call: CallIdentity) -> FrozenRequest:
        """`values` are checked arguments, and the customer's values by parameter name."""
        amounts = {
            parameter.name: money.for_request(parameter, values[parameter.name])
            for parameter in self._money
            if parameter.name in values
        }
        return self.builder.build({**values, **amounts}, call)

    def show(self, request: FrozenRequest, auth: Auth | None = None) -> dict[str, Any]:
        """The request as it will be sent, with every credential masked."""
        signature = signing.masked(self.secret_pairs, auth or self.definition.auth)
        shown = signature.apply(request, encode=str)
        headers: dict[str, str] = {}
        for name, value in shown.headers:
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        return {"method": shown.method, "url": shown.url, "headers": headers, "body": shown.body}


def may_repeat(definition: ToolDefinition) -> bool:
    """Whether sending it twice does no more than sending it once."""
    if definition.idempotency_header or not definition.is_write:
        return True
    return templates.CALL_KEY in templates.placed(definition)
