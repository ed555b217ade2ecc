"""Tools made the way the application makes them: parsed, checked, and apart from their secrets."""

from dataclasses import dataclass, field

import pytest

from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_buildable, check_definition
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.secrets import split_secrets, with_secrets
from konektor.services.executor.sending import execute
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import CallIdentity, Credentials
from konektor.services.limits import Limits
from konektor.services.net.client import Network

CALL = CallIdentity("call-1", "acme")
SHOP = "https://api.shop.example"


def define(**fields):
    return parse_definition({"name": "Tool", "url": f"{SHOP}/x", **fields})


def prepare(**fields):
    definition = define(**fields)
    check_buildable(definition)
    return PreparedTool(split_secrets(definition)[0])


def preview(arguments=None, **fields):
    tool = prepare(**fields)
    return tool.show(tool.freeze(tool.check_arguments(arguments), CALL))


def texts(*names, required=False):
    return [{"name": name, "required": required} for name in names]


def refusal(action, *args, **kwargs):
    with pytest.raises(Refusal) as caught:
        action(*args, **kwargs)
    return caught.value


@dataclass
class Caller:
    network: Network
    base: str
    limits: Limits = field(default_factory=Limits)

    async def __call__(
        self, arguments=None, *, path="/x", tokens=None, screen=None, retry=True, **fields
    ):
        definition = define(url=self.base + path, **fields)
        check_definition(definition, self.limits, self.network.egress)
        definition, secrets = split_secrets(definition)
        tool = PreparedTool(definition)
        return await execute(
            tool,
            tool.freeze(tool.check_arguments(arguments), CALL),
            Credentials(with_secrets(definition.auth, secrets), secrets, tokens=tokens),
            call=CALL,
            network=self.network,
            limits=self.limits,
            retry=retry,
            screen=screen,
        )
