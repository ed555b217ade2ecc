"""An envelope written by hand. It is parsed first, so a value can only ever become text."""

import copy
from collections.abc import Mapping
from html import escape
from typing import Any

from konektor.services.errors import Refusal
from konektor.services.executor.body_secrets import nested
from konektor.services.executor.soap.xml import (
    Element,
    attributes_of,
    envelope_version,
    local_name,
    parse_text,
    xml_text,
)
from konektor.services.executor.templates import fill, fill_text
from konektor.services.executor.values import CallIdentity


class HandWrittenEnvelope:
    def __init__(self, text: str) -> None:
        try:
            self._root = parse_text(text)
        except ValueError as error:
            detail = f"The envelope cannot be read as XML: {error}."
            raise Refusal("invalid_envelope", detail, field="soap.envelope") from error
        version = envelope_version(self._root)
        if version is None or self._root.find("{*}Body") is None:
            detail = "The envelope must be a SOAP 1.1 or 1.2 <Envelope> with a <Body> in it."
            raise Refusal("invalid_envelope", detail, field="soap.envelope")
        self.version = version

    def write(self, values: Mapping[str, Any], call: CallIdentity) -> Element:
        root = copy.deepcopy(self._root)
        for element in list(root.iter()):
            try:
                _fill_element(element, values, call)
            except ValueError as error:
                raise Refusal("wrong_type", f"“{local_name(element.tag)}” {error}.") from error
        return root


def _fill_element(element: Element, values: Mapping[str, Any], call: CallIdentity) -> None:
    for name, template in attributes_of(element).items():
        if items := _filled(template, values, call):
            element.set(name, " ".join(items))
        else:
            del element.attrib[name]
    if element.tail:
        element.tail = " ".join(_filled(element.tail, values, call))
    texts, parent = _filled(element.text or "", values, call), element.getparent()
    if len(element) or parent is None:
        element.text = " ".join(texts)
        return
    for text in texts:  # None for an absent value, and one for each item of a list.
        element.text = text or None
        element.addprevious(copy.deepcopy(element))
    parent.remove(element)


def _filled(template: str, values: Mapping[str, Any], call: CallIdentity) -> list[str]:
    if "{" not in template:
        return [template]
    if template.lstrip().startswith("<"):  # A document inside the document: escape for both.
        return [xml_text(fill_text(template, values, call, lambda text: nested(escape(text))))]
    value = fill({"text": template.strip()}, values, call).get("text")
    items = value if isinstance(value, list) else [value]
    return [xml_text(item) for item in items if item is not None]
