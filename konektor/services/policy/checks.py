"""Whether a tool's rules, ownership, masks and environments make sense."""

from konektor.services.errors import Refusal, at_field, invalid
from konektor.services.executor.definition import ToolDefinition
from konektor.services.executor.expressions import compile_expression
from konektor.services.executor.parts import steps_of
from konektor.services.executor.secrets import secret_pairs, secret_slots
from konektor.services.net.egress import Egress, origin_of
from konektor.services.policy.environments import in_environment


def check_policy(definition: ToolDefinition, egress: Egress) -> None:
    for index, rule in enumerate(definition.rules):
        compile_expression(rule.when, f"rules.{index}.when")
    for field in ("sensitive_parts", "hidden_parts"):
        for part in getattr(definition, field):
            steps_of(part, field)
    _check_ownership(definition)
    _check_identification(definition)
    for environment, settings in definition.environment_settings.items():
        if settings.base_url:
            _check_base_url(definition, environment, settings.base_url, egress)


def _check_ownership(definition: ToolDefinition) -> None:
    if definition.owner_rule:
        compile_expression(definition.owner_rule, "owner_rule")
        if definition.is_write and not definition.lookup:
            raise invalid(
                "owner_rule",
                "A write's answer comes too late to check. Choose a look-up, the read that "
                "fetches the record first, and the rule applies to that record.",
            )
    if definition.lookup and not definition.is_write:
        raise invalid("lookup.tool", "Only a tool that changes data has a look-up. Remove it.")


def _check_identification(definition: ToolDefinition) -> None:
    identifies = definition.identifies
    if identifies is None:
        return
    if definition.is_write or definition.owner_rule or any(p.source for p in definition.parameters):
        raise invalid(
            "identifies",
            "A tool that identifies a customer is a read for people who are not known yet, so it "
            "has no ownership rule and no value from the customer.",
        )
    compile_expression(identifies.match, "identifies.match")
    if not {"id", "email", "phone"} & identifies.values.keys():
        raise invalid("identifies.values", "Say which part holds the id, e-mail or phone.")
    for part in identifies.values.values():
        steps_of(part, "identifies.values")


def _check_base_url(
    definition: ToolDefinition, environment: str, base_url: str, egress: Egress
) -> None:
    field = f"environment_settings.{environment}"
    variant = in_environment(definition, environment)
    if set(base_url) & set("{?#"):
        detail = "Give only the start of the address, like https://staging.shop.example."
        raise invalid(f"{field}.base_url", detail)
    with at_field(f"{field}.base_url"):
        egress.check(base_url)
    if origin_of(base_url) != origin_of(definition.url) and secret_slots(variant):
        raise Refusal(
            "missing_secret",
            "A secret goes only to the address that it was entered for. "
            + (
                "Make a separate tool for this environment, with its own secrets in the body."
                if variant.body_secrets
                else "Move this tool's secret headers and query values into auth profiles."
                if secret_pairs(variant)
                else "Choose an auth profile for this environment."
            ),
            field=f"{field}.profile",
        )
