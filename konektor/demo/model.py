"""Who answers in the demo: the model that the environment names, or else the stand-in."""

import os

from apps.agents.connection import chosen_endpoint, connection_of, list_models, save_connection
from apps.agents.models import ModelConnection
from apps.workspaces.access import Actor
from apps.workspaces.runtime.database import unit
from konektor.demo.stage import Stage
from konektor.demo.stand_in import api as stand_in
from konektor.services.agent.model import OPENROUTER, ModelError

OPENROUTER_MODEL = "openrouter/auto"
NO_KEY = "none"  # A blank would mean "keep the stored key".


async def connect_model(operator: Actor, stage: Stage) -> ModelConnection:
    stored = await unit(connection_of, operator.workspace)
    note = stage.folder / "model-address"
    if named := await _named_model(stored):
        connection = await save_connection(operator, **named)
    elif note.exists() and note.read_text() != stored.base_url:
        return stored  # Staff chose it on the Model page.
    else:
        connection = await _use_stand_in(operator, stage)
    note.write_text(connection.base_url)
    return connection


async def _named_model(stored: ModelConnection) -> dict[str, str] | None:
    name = _variable("KONEKTOR_DEMO_MODEL")
    if base_url := _variable("OPENAI_BASE_URL"):
        api_key = _variable("OPENAI_API_KEY") or NO_KEY
        name = name or await _first_listed(stored, base_url, api_key)
        return {"base_url": base_url, "api_key": api_key, "name": name}
    if api_key := _variable("OPENROUTER_API_KEY"):
        return {"base_url": OPENROUTER, "api_key": api_key, "name": name or OPENROUTER_MODEL}
    return None


async def _first_listed(stored: ModelConnection, base_url: str, api_key: str) -> str:
    fix = "Check OPENAI_BASE_URL, or name the model in KONEKTOR_DEMO_MODEL."
    try:
        listed = await list_models(chosen_endpoint(stored, base_url, api_key, ""))
    except ModelError as error:
        raise ModelError(f"{error.detail} {fix}") from None
    for model in listed:
        if model.supports_tools is not False:
            return model.id
    raise ModelError(f"The model's server lists no model that can use tools. {fix}")


async def _use_stand_in(operator: Actor, stage: Stage) -> ModelConnection:
    connection = await save_connection(
        operator, base_url=stage.stand_in_url, api_key=NO_KEY, name=stand_in.NAME
    )
    connection.notice = stand_in.NOTICE
    await unit(connection.save, update_fields=["notice"])
    return connection


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
