"""Turns cURL, OpenAPI, WSDL or Tool JSON into unsaved tools. Nothing is fetched or run."""

from collections.abc import Collection, Mapping

from apps.tools.importers.offers import checked
from apps.tools.importers.results import Imported
from apps.workspaces.runtime.asgi import IMPORT_BYTES
from konektor.services.errors import Refusal
from konektor.services.limits import Limits


def read_import(
    format: str,
    text: str,
    limits: Limits,
    *,
    source_url: str = "",
    documents: Mapping[str, str] | None = None,
    only: Collection[str] | None = None,
) -> Imported:
    """`documents` holds, by location, the files that a WSDL names.

    Checking takes most of the time, so `only` can name the operations that are wanted.
    """
    if len(data := text.encode(errors="replace")) > IMPORT_BYTES:
        raise too_large()
    text = data.decode("utf-8-sig")
    match format:
        case "curl":
            from apps.tools.importers.curl.reader import read_curl

            imported = read_curl(text, limits)
        case "openapi":
            from apps.tools.importers.openapi.reader import read_openapi

            imported = read_openapi(text, limits, source_url)
        case "wsdl":
            from apps.tools.importers.wsdl import read_wsdl

            imported = read_wsdl(text, limits, source_url, documents or {})
        case "json":
            from apps.tools.importers.tool_json import read_tool_json

            return read_tool_json(text, limits)  # It notes what a tool lacks, and still offers it.
        case _:
            detail = "The format must be curl, openapi, wsdl or json."
            raise Refusal("unknown_format", detail, field="format")
    if only is not None:
        imported.candidates = [one for one in imported.candidates if one.operation in only]
    return checked(imported, limits)


def too_large() -> Refusal:
    detail = f"An import can be {IMPORT_BYTES >> 20} MB at most. Export a part of the API."
    return Refusal("import_too_large", detail, field="text", status=413)
