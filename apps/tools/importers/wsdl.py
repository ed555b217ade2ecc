"""WSDL 1.1: a tool for each SOAP operation."""

from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import urljoin

from apps.tools.importers.density import check_xml_density
from apps.tools.importers.drafts import Draft
from apps.tools.importers.fitting import fit_limit, warn_of_amounts
from apps.tools.importers.names import as_title
from apps.tools.importers.offers import Offers
from apps.tools.importers.results import Choice, Imported
from apps.tools.importers.wsdl_inputs import Inputs
from apps.tools.importers.wsdl_schemas import InputSchemas
from konektor.services.errors import Refusal
from konektor.services.executor.cutting import shorten
from konektor.services.executor.soap.documents import gather_documents
from konektor.services.executor.soap.wsdl import Operation, Wsdl
from konektor.services.limits import Limits

MOST_CHARACTERS_EACH = 600_000  # So that the tool still fits in the request that saves it.
MOST_CHARACTERS_IN_ALL = 60_000_000


def wanted_documents(text: str, source_url: str, documents: Mapping[str, str]) -> list[str]:
    """The locations that the WSDL and `documents` name, but that are not among `documents`."""
    check_xml_density([text, *documents.values()])
    try:
        return list(gather_documents(text, source_url, documents).missing)
    except Refusal as refusal:
        raise _unreadable(refusal) from refusal


def read_wsdl(text: str, limits: Limits, source_url: str, documents: Mapping[str, str]) -> Imported:
    check_xml_density([text, *documents.values()])
    try:
        wsdl = Wsdl(text, source_url, documents)
    except Refusal as refusal:
        raise _unreadable(refusal) from refusal
    if not wsdl.operations:
        detail = "The WSDL has no SOAP binding with operations to make tools of."
        raise Refusal("import_empty", detail, field="text")
    distinct: dict[tuple[str, str], Operation] = {}
    for operation in wsdl.operations:
        distinct.setdefault((operation.binding.port_type, operation.name), operation)
    reader, offers = _Reader(limits, source_url), Offers()
    for operation in distinct.values():
        offers.add(operation.name, partial(reader.draft, operation))
    return offers.imported


def _unreadable(refusal: Refusal) -> Refusal:
    return Refusal("import_unreadable", refusal.detail, field="text")


class _SoapDraft(Draft):
    """Its body is an object of the two templates that go under `soap`."""

    def fill(self, choices: Mapping[str, Choice]) -> dict[str, Any]:
        tool = super().fill(choices)
        tool["soap"] |= {"template": {}} | tool.pop("body")["template"]
        return tool


class _Reader:
    def __init__(self, limits: Limits, source_url: str) -> None:
        self._limits = limits
        self._source_url = source_url
        self._body_schemas = InputSchemas(in_header=False)
        self._header_schemas = InputSchemas(in_header=True)
        self._room = MOST_CHARACTERS_IN_ALL

    def draft(self, operation: Operation) -> Draft:
        try:
            return self._draft(operation)
        except RecursionError:
            raise Refusal("import_unusable", "Its types are nested too deeply.") from None

    def _draft(self, operation: Operation) -> Draft:
        binding = operation.binding
        soap = {"version": binding.version, "binding": binding.name, "operation": operation.name}
        draft = _SoapDraft({"method": "POST", "soap": soap | {"wsdl": self._excerpt(operation)}})
        self._describe(draft, operation)
        draft.url.append(self._address(draft, binding.address))
        if "UsernameToken" in binding.assertions:
            draft.notes.append("The service asks for WS-Security. Choose it under Authentication.")

        body = Inputs(draft, "body", self._body_schemas, self._limits)
        templates = {"template": body.template(operation.input_shape)}
        if operation.request.headers:
            headers = Inputs(draft, "header", self._header_schemas, self._limits)
            templates["header_template"] = headers.template(operation.header_shape)
        draft.set_body("json", templates)
        warn_of_amounts(draft)
        fit_limit(draft, body.wanted, self._limits)
        return draft

    def _describe(self, draft: Draft, operation: Operation) -> None:
        name, most = as_title(operation.name), self._limits.description_characters
        description = operation.documentation or name
        if len(description) > most:
            draft.notes.append(f"The description was shortened to {most} characters.")
        draft.settings |= {"name": name, "description": shorten(description, most)}

    def _excerpt(self, operation: Operation) -> str:
        if self._room < 0:
            detail = "The WSDL is too large to import at once. Use one for a part of the service."
            raise Refusal("import_too_large", detail)
        for with_answer in (True, False):  # Without its types an answer is still read, as text.
            text = operation.excerpt(with_answer=with_answer)
            self._room -= len(text)
            if len(text) <= MOST_CHARACTERS_EACH:
                return text
        detail = "Its types are too large for a tool. Write its envelope by hand."
        raise Refusal("import_too_large", detail)

    def _address(self, draft: Draft, written: str) -> str:
        is_relative = written.startswith("/") or not written
        address = urljoin(self._source_url.partition("?")[0], written) if is_relative else written
        if not address.lower().startswith(("https://", "http://")) or "{" in address:
            return draft.stand_in_address("The WSDL does not say where the service is.")
        if address.lower().startswith("http://"):
            draft.notes.append("The WSDL gives only an http:// address. Use its https:// one.")
        return address
