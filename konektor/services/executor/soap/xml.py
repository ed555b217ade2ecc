"""XML as SOAP uses it: the namespaces, and one parser that loads and expands nothing."""

import string
from typing import TypeAlias, cast

from lxml import etree

from konektor.services.executor.bodies import NOT_IN_XML
from konektor.services.executor.templates import as_text

Element: TypeAlias = etree._Element

XSD = "http://www.w3.org/2001/XMLSchema"
XSI = "http://www.w3.org/2001/XMLSchema-instance"
WSDL = "http://schemas.xmlsoap.org/wsdl/"
ENCODING = "http://schemas.xmlsoap.org/soap/encoding/"
ENVELOPES = {
    "1.1": "http://schemas.xmlsoap.org/soap/envelope/",
    "1.2": "http://www.w3.org/2003/05/soap-envelope",
}
BINDINGS = {"1.1": f"{WSDL}soap/", "1.2": f"{WSDL}soap12/"}

_BLANK = "\ufeff\u00a0" + string.whitespace
_DOCTYPE_REFUSED = "it has a DOCTYPE, and entities and DTDs are not accepted. Remove it"


def parse_text(text: str) -> Element:
    """Text is already decoded, so an encoding that it declares no longer applies."""
    blank = len(text) - len(text.lstrip(_BLANK))
    # A declaration must come first; blank lines move behind it so that line numbers hold.
    head, mark, rest = text[blank:].partition(">")
    text = head + mark + "\n" * text.count("\n", 0, blank) + rest
    return parse_bytes(text.encode(errors="replace"), "utf-8")


def parse_bytes(data: bytes, encoding: str | None) -> Element:
    """Raises ValueError with a message that names the line."""
    parser = etree.XMLParser(
        encoding=encoding,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise ValueError(_DOCTYPE_REFUSED if b"<!ENTITY" in data else error.msg) from error
    if root.getroottree().docinfo.doctype:  # type: ignore[union-attr]
        raise ValueError(_DOCTYPE_REFUSED)
    return root


def serialize(root: Element) -> str:
    return '<?xml version="1.0" encoding="utf-8"?>\n' + etree.tostring(root, encoding="unicode")


def attributes_of(element: Element | None) -> dict[str, str]:
    return {} if element is None else cast("dict[str, str]", dict(element.items()))


def local_name(name: str) -> str:
    return name.rpartition("}")[2]


def namespace_of(name: str) -> str:
    return name.rpartition("}")[0][1:]


def resolve_name(element: Element, prefixed: str) -> str:
    """`tns:Order` as `{namespace}Order`."""
    prefix, _, name = prefixed.strip().rpartition(":")
    return f"{{{element.nsmap.get(prefix or None, '')}}}{name}"


def envelope_version(root: Element) -> str | None:
    return next((v for v, name in ENVELOPES.items() if root.tag == f"{{{name}}}Envelope"), None)


def header_of(envelope: Element) -> Element:
    """The envelope's Header, which is added if it has none."""
    tag = f"{{{namespace_of(envelope.tag)}}}Header"
    header = envelope.find(tag)
    if header is None:
        header = etree.Element(tag)
        envelope.insert(0, header)
    return header


def xml_text(value: object) -> str:
    """One JSON value in XML Schema's spelling. Raises ValueError with the rest of a sentence."""
    if isinstance(value, dict | list):
        raise ValueError("must be a single value, not a list or an object")
    text = as_text(value)
    if found := NOT_IN_XML.search(text):
        raise ValueError(f"holds a character that XML cannot carry (U+{ord(found[0]):04X})")
    return text
