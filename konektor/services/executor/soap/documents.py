"""A WSDL and the documents it names. Nothing is fetched: they are given, or they are missing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urljoin

from konektor.services.errors import Refusal
from konektor.services.executor.soap.xml import (
    ENCODING,
    ENVELOPES,
    WSDL,
    Element,
    local_name,
    namespace_of,
    parse_text,
)

# Their contents are known, so a location given for one is never needed.
STANDARD_NAMESPACES = frozenset(
    {
        ENCODING,
        WSDL,
        *ENVELOPES.values(),
        "http://www.w3.org/2003/05/soap-encoding",
        "http://www.w3.org/XML/1998/namespace",
        "http://www.w3.org/2005/05/xmlmime",
        "http://www.w3.org/2001/XMLSchema",
        "http://www.w3.org/2000/10/XMLSchema",
        "http://www.w3.org/1999/XMLSchema",
    }
)


@dataclass
class Documents:
    definitions: list[Element] = field(default_factory=list)
    schemas: list[tuple[Element, str]] = field(default_factory=list)  # Each with its namespace.
    missing: dict[str, int | None] = field(default_factory=dict)  # Location, and line naming it.


def wsdl_refusal(detail: str) -> Refusal:
    return Refusal("invalid_wsdl", detail, field="soap.wsdl")


def gather_documents(text: str, location: str, given: Mapping[str, str]) -> Documents:
    root = _parse(text, "The WSDL")
    _check_is_wsdl(root)
    found, seen = Documents(), {(location, "")}
    queue = [(root, location, "")]
    for element, base, inherited in queue:
        if element.tag == f"{{{WSDL}}}definitions":
            found.definitions.append(element)
            queue += [(schema, base, "") for schema in element.iterfind("{*}types/{*}schema")]
        else:
            inherited = element.get("targetNamespace", inherited)
            found.schemas.append((element, inherited))
        for link in element.iterchildren("{*}import", "{*}include", "{*}redefine"):
            written = (link.get("schemaLocation") or link.get("location") or "").strip()
            if not written or link.get("namespace") in STANDARD_NAMESPACES:
                continue
            target = _absolute(base, written)
            # An included schema that has no namespace takes that of the including one.
            namespace = "" if local_name(link.tag) == "import" else inherited
            if (target, namespace) in seen:
                continue
            seen.add((target, namespace))
            if (content := given.get(target, given.get(written))) is None:
                found.missing[target] = link.sourceline  # type: ignore[assignment]
            else:
                queue.append((_parse(content, f"“{target}”"), target, namespace))
    return found


def _absolute(base: str, written: str) -> str:
    try:
        return urljoin(base, written)
    except ValueError as error:
        raise wsdl_refusal(f"The WSDL refers to “{written}”, which is not an address.") from error


def _parse(text: str, what: str) -> Element:
    try:
        return parse_text(text)
    except ValueError as error:
        raise wsdl_refusal(f"{what} cannot be read as XML: {error}.") from error


def _check_is_wsdl(root: Element) -> None:
    if namespace_of(root.tag) == "http://www.w3.org/ns/wsdl":
        raise wsdl_refusal("This is WSDL 2.0. Use the service's WSDL 1.1, usually at “?wsdl”.")
    if root.tag != f"{{{WSDL}}}definitions":
        raise wsdl_refusal(
            f"This is not a WSDL: it starts with <{local_name(root.tag)}>, not with a WSDL's "
            "<definitions>. A service usually gives its WSDL at its address plus “?wsdl”."
        )
