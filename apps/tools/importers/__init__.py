"""Turns cURL, OpenAPI, WSDL or Tool JSON into unsaved tools. Nothing is fetched or run."""

from collections.abc import Mapping

from apps.tools.importers.results import Imported
from konektor.services.errors import Refusal
from konektor.services.limits import Limits

MOST_BYTES = 20 * 1024 * 1024


def read_import(
    format: str,
    text: str,
    limits: Limits,
    *,
    source_url: str = "",
    documents: Mapping[str, str] | None = None,
) -> Imported:
    """`documents` holds, by location, the files that a WSDL names."""
    if len(text) > MOST_BYTES or len(data := text.encode(errors="replace")) > MOST_BYTES:
        detail = f"An import can be {MOST_BYTES >> 20} MB at most. Export a part of the API."
        raise Refusal("import_too_large", detail, field="text", status=413)
    text = data.decode("utf-8-sig")
    match format:
        case "curl":
            from apps.tools.importers.curl.reader import read_curl

            return read_curl(text, limits)
        case "openapi":
            from apps.tools.importers.openapi.reader import read_openapi

            return read_openapi(text, limits, source_url=source_url)
        case "wsdl":
            from apps.tools.importers.wsdl import read_wsdl

            return read_wsdl(text, limits, source_url=source_url, documents=documents or {})
        case "json":
            from apps.tools.importers.tool_json import read_tool_json

            return read_tool_json(text, limits)
    detail = "The format must be curl, openapi, wsdl or json."
    raise Refusal("unknown_format", detail, field="format")
