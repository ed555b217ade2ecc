"""OpenAPI 2.0, 3.0 and 3.1: a tool for each operation."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from apps.tools.importers.drafts import Draft
from apps.tools.importers.fitting import fit_limit, warn_of_amounts
from apps.tools.importers.names import as_title
from apps.tools.importers.offers import Offers
from apps.tools.importers.openapi.access import add_security, choose_server
from apps.tools.importers.openapi.document import load_document
from apps.tools.importers.openapi.inputs import Inputs
from apps.tools.importers.openapi.schemas import Schemas, mapping, sequence, words
from apps.tools.importers.results import Imported
from konektor.services.errors import Refusal
from konektor.services.executor.cutting import shorten
from konektor.services.limits import Limits

MOST_OPERATIONS = 5_000

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace")


def read_openapi(text: str, limits: Limits, source_url: str) -> Imported:
    reader = _Reader(_checked(load_document(text)), limits, source_url)
    offers = Offers()
    for count, (path, item, method) in enumerate(reader.operations(offers), 1):
        if count > MOST_OPERATIONS:
            detail = f"An import can have {MOST_OPERATIONS:,} operations. Export a part of the API."
            raise Refusal("import_too_large", detail)
        offers.add(f"{method.upper()} {path}", partial(reader.draft, path, item, method))
    return offers.imported


def _checked(document: Any) -> dict[str, Any]:
    fields = mapping(document)
    if not str(fields.get("openapi") or fields.get("swagger")).startswith(("2", "3")):
        raise Refusal(
            "import_unreadable",
            "This is not an OpenAPI 2.0, 3.0 or 3.1 file: from line 1 on, nothing says `openapi` "
            "or `swagger`. Use the JSON or YAML file itself, not the page that shows it.",
        )
    if not mapping(fields.get("paths")):
        raise Refusal("import_empty", "The file has no operations under `paths` to make tools of.")
    return fields


class _Reader:
    def __init__(self, document: dict[str, Any], limits: Limits, source_url: str) -> None:
        self._document = document
        self._schemas = Schemas(document)
        self._limits = limits
        self._source_url = source_url
        self._is_swagger = "openapi" not in document

    def operations(self, offers: Offers) -> Iterator[tuple[str, dict[str, Any], str]]:
        paths = self._document["paths"]
        for path, node in ({"(all paths)": paths} if "$ref" in paths else paths).items():
            try:
                item = {} if path.startswith("x-") else self._schemas.follow(node)
            except Refusal as refusal:
                offers.skip(path, refusal.detail)
                continue
            yield from ((path, item, method) for method in item if method.lower() in _METHODS)

    def draft(self, path: str, item: dict[str, Any], method: str) -> Draft:
        if method.lower() in ("options", "trace"):
            raise Refusal("import_unusable", f"A tool cannot send {method.upper()} requests.")
        operation = self._schemas.follow(item[method])
        draft = Draft({"method": method.upper()})
        self._describe(draft, operation, f"{method} {path}")
        levels = [operation, item, self._document]
        server = choose_server(draft, levels, self._source_url)
        add_security(draft, self._schemas, levels, server)

        parameters = self._parameters(item, operation)
        inputs = Inputs(draft, self._schemas, self._limits)
        draft.url.append(server)
        # Paths must differ, so files tell operations apart with a fragment or a query.
        path, _, query = path.strip().partition("#")[0].partition("?")
        inputs.add_path("/" + path.removeprefix("/"), parameters)
        inputs.add_query_of_path(query, parameters)
        for parameter in parameters:
            inputs.add_parameter(parameter, is_swagger=self._is_swagger)
        body, is_write = self._body(operation, parameters), method.lower() not in ("get", "head")
        if is_write or body.get("required") is True:
            inputs.add_body(body, is_swagger=self._is_swagger)
        if is_write:
            warn_of_amounts(draft)
        fit_limit(draft, inputs.wanted, self._limits)
        return draft

    def _describe(self, draft: Draft, operation: dict[str, Any], fallback: str) -> None:
        summary = words(operation.get("summary"))
        name = summary.rstrip(".") if len(summary) <= 80 else ""
        draft.settings["name"] = name or as_title(words(operation.get("operationId")) or fallback)
        details = words(
            re.sub(r"</?(p|br|b|i|a|ul|li|code)\b[^<>]*>", " ", words(operation.get("description")))
        )
        description = details or summary or draft.settings["name"]
        most = self._limits.description_characters
        if len(description) > most:
            draft.notes.append(f"The description was shortened to {most} characters.")
        draft.settings["description"] = shorten(description, most)
        if operation.get("deprecated") is True:
            draft.notes.append("The API marks this operation as deprecated.")

    def _parameters(self, item: dict[str, Any], operation: dict[str, Any]) -> list[dict[str, Any]]:
        """The operation's own replace those of its path."""
        nodes = sequence(item.get("parameters")) + sequence(operation.get("parameters"))
        found = {}
        for each in map(self._schemas.follow, nodes):
            place = words(each.get("in")).lower()
            found[place, str(each.get("name"))] = each | {"in": place}
        return list(found.values())

    def _body(self, operation: dict[str, Any], parameters: list[dict[str, Any]]) -> dict[str, Any]:
        """In the shape of OpenAPI 3, also where the file gives it as parameters."""
        consumes = sequence(operation.get("consumes") or self._document.get("consumes"))
        types = [words(each) for each in consumes]
        if body := next((each for each in parameters if each.get("in") == "body"), None):
            media = {"schema": body.get("schema")}
            return body | {"content": dict.fromkeys(types or ["application/json"], media)}
        if fields := {str(e.get("name")): e for e in parameters if e.get("in") == "formdata"}:
            forms = [each for each in types if "form" in each]
            media = {"schema": {"properties": fields}}
            return {"content": dict.fromkeys(forms or ["application/x-www-form-urlencoded"], media)}
        return self._schemas.follow(operation.get("requestBody"))
