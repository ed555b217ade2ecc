"""The API reads and writes JSON, whatever a client's headers say."""

from collections.abc import Iterable, Mapping
from typing import IO, Any

from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from konektor.services import jsontext
from konektor.services.errors import Refusal


def parse_object(body: bytes) -> dict[str, Any]:
    try:
        value = jsontext.loads(body) if body.strip() else {}
    except ValueError as error:
        raise Refusal("invalid_json", f"The body cannot be read as JSON: {error}.") from None
    if not isinstance(value, dict):
        raise Refusal("invalid_json", "The body must be a JSON object.")
    return value


class JsonParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], *_: Any, **__: Any) -> Mapping[Any, Any]:
        return parse_object(stream.read())


class JsonRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, *_: Any, **__: Any) -> bytes:
        return b"" if data is None else jsontext.dump_bytes(data)


class AlwaysJson(BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
