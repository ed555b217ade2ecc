"""The XML Schema declarations of a WSDL in one plain dialect, whatever generator wrote them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from html import escape

from zeep.xsd.types.builtins import default_types

from konektor.services.executor.soap.documents import STANDARD_NAMESPACES
from konektor.services.executor.soap.xml import (
    WSDL,
    XSD,
    Element,
    attributes_of,
    local_name,
    namespace_of,
    resolve_name,
)

Key = tuple[str, str]  # A kind, such as "type" or "element", and `{namespace}name`.

STRING = f"{{{XSD}}}string"
PARTICLES = ("sequence", "choice", "all", "group")
_KINDS = {"complexType": "type", "simpleType": "type"} | {
    kind: kind for kind in ("element", "attribute", "group", "attributeGroup")
}
_FACETS = ("enumeration", "length", "minLength", "maxLength", "pattern")
_BOUNDS = ("minInclusive", "maxInclusive", "minExclusive", "maxExclusive")
_TAGS = {*_KINDS, *PARTICLES, *_FACETS, *_BOUNDS}
_TAGS |= {"complexContent", "simpleContent", "extension", "restriction"}
_REFERENCES = ("type", "base", "ref", "arrayOf")
_PLAIN = ("name", "minOccurs", "maxOccurs", "nillable", "use", "abstract", "fixed", "inTurns")
# zeep would take these apart or rewrite them; as text they are sent as given.
_AS_TEXT = {"anyType", "anySimpleType", "duration"}
_AS_TEXT |= {"gYear", "gYearMonth", "gMonth", "gMonthDay", "gDay"}
_BUILT_IN = {name.localname for name in default_types} - _AS_TEXT


@dataclass(slots=True)
class Node:
    tag: str
    attributes: dict[str, str]
    children: list["Node"] = field(default_factory=list)
    documentation: str = ""

    def child(self, *tags: str) -> "Node | None":
        return next((child for child in self.children if child.tag in tags), None)

    def references(self) -> Iterator[Key]:
        for name in _REFERENCES:
            if name in self.attributes:
                yield (self.tag if name == "ref" else "type"), self.attributes[name]
        for child in self.children:
            yield from child.references()


class Declarations:
    def __init__(self, schemas: list[tuple[Element, str]]) -> None:
        self._sources = {
            (_KINDS[tag], f"{{{namespace}}}{element.get('name', '').strip()}"): (element, schema)
            for schema, namespace in schemas
            for element in schema
            if (tag := local_name(element.tag)) in _KINDS
        }
        self._by_local_name = {(kind, local_name(name)): name for kind, name in self._sources}
        namespaces = dict.fromkeys(namespace for _, namespace in schemas if namespace)
        self._prefixes = {name: f"n{n}" for n, name in enumerate(namespaces)} | {XSD: "xs"}
        self._nodes: dict[Key, Node] = {}
        self._edges: dict[Key, list[Key]] = {}
        self._written: dict[Key, str] = {}

    def get(self, kind: str, name: str) -> Node | None:
        key = (kind, name)
        if key not in self._nodes and key in self._sources:
            self._nodes[key] = self._convert(*self._sources[key], namespace_of(name))
        return self._nodes.get(key)

    def find(self, kind: str, name: str) -> str | None:
        """The declared name that is meant: hand-written WSDLs often get the prefix wrong."""
        local, standard = local_name(name), namespace_of(name) in STANDARD_NAMESPACES
        if (kind, name) in self._sources and namespace_of(name) != XSD:
            return name
        if kind == "type" and standard and (local in _BUILT_IN or local in _AS_TEXT):
            return f"{{{XSD}}}{local}" if local in _BUILT_IN else STRING
        if found := self._by_local_name.get((kind, local)):
            return found
        return f"{{{XSD}}}{local}" if kind == "type" and local in _BUILT_IN else None

    def prefixed(self, name: str) -> str:
        prefix = self._prefixes.get(namespace_of(name))
        return f"{prefix}:{local_name(name)}" if prefix else local_name(name)

    def excerpt(self, roots: Iterable[Key]) -> tuple[str, str]:
        """The `xmlns` attributes and the schemas that `roots` need, without documentation."""
        needed, grouped = list(dict.fromkeys(roots)), dict[str, list[str]]()
        seen = set(needed)
        for key in needed:
            if (node := self.get(*key)) is None:
                continue
            if key not in self._written:
                self._written[key] = self._write(node)
                self._edges[key] = list(dict.fromkeys(node.references()))
            grouped.setdefault(namespace_of(key[1]), []).append(self._written[key])
            fresh = [edge for edge in self._edges[key] if edge not in seen]
            seen.update(fresh)
            needed += fresh
        used = [name for name in (XSD, *grouped) if name]
        schemas = [
            tag_text("xs:schema", {"targetNamespace": name} if name else {}, "\n".join(texts))
            for name, texts in grouped.items()
        ]
        prefixes = {self._prefixes[name]: escape(name) for name in used}
        return " ".join(f'xmlns:{p}="{name}"' for p, name in prefixes.items()), "\n".join(schemas)

    def _write(self, node: Node) -> str:
        attributes = {
            name: self.prefixed(value) if name in _REFERENCES else value
            for name, value in node.attributes.items()
        }
        return tag_text(f"xs:{node.tag}", attributes, "".join(map(self._write, node.children)))

    def _convert(self, element: Element, schema: Element, namespace: str) -> Node:
        tag, written = local_name(element.tag), attributes_of(element)
        node = Node(tag, {name: written[name].strip() for name in _PLAIN if name in written})
        if "value" in written:
            node.attributes["value"] = written["value"]
        for name in _REFERENCES:
            if name in written:
                target = resolve_name(element, written[name])
                target = target.replace("{}", f"{{{namespace}}}")
                if found := self.find(tag if name == "ref" else "type", target):
                    node.attributes[name] = found
                elif name != "ref":
                    node.attributes[name] = STRING
        for child in element:
            child_tag = local_name(child.tag)
            if child_tag == "annotation":
                node.documentation = documentation_of(child)
            elif child_tag in ("list", "union"):
                node.children.append(Node("restriction", {"base": STRING}))
            elif child_tag in _TAGS and child.get("use") != "prohibited":
                converted = self._convert(child, schema, namespace)
                if child_tag not in _KINDS or _declares_something(converted):
                    node.children.append(converted)
        is_local = tag in ("element", "attribute") and element.getparent() is not schema
        if is_local and written.get("form", schema.get(f"{tag}FormDefault")) == "qualified":
            node.attributes["form"] = "qualified"
        if tag == "complexType":
            self._simplify_type(node, element)
        elif tag in PARTICLES:
            _repeat_elements_not_groups(node)
        return node

    def _simplify_type(self, node: Node, element: Element) -> None:
        derived = element.find("{*}complexContent/*[@base]")
        content = node.child("complexContent")
        derivation = content and content.child("restriction", "extension")
        if derived is None or derivation is None:
            return
        base = resolve_name(derived, derived.get("base", ""))
        if local_name(base) == "Array" and namespace_of(base) in STANDARD_NAMESPACES:
            item = self._array_item(derived)
            node.attributes["arrayOf"] = item
            each = {"name": "item", "type": item, "minOccurs": "0", "maxOccurs": "unbounded"}
            node.children = [Node("sequence", {}, [Node("element", each)])]
        elif namespace_of(derivation.attributes["base"]) == XSD:  # Derived from anyType.
            node.children = derivation.children

    def _array_item(self, restriction: Element) -> str:
        for element in restriction.iter():
            if written := element.get(f"{{{WSDL}}}arrayType") or element.get("type"):
                name = resolve_name(element, written.partition("[")[0])
                return self.find("type", name) or STRING
        return STRING


def _declares_something(node: Node) -> bool:
    return _KINDS[node.tag] == "type" or "name" in node.attributes or "ref" in node.attributes


def repeats(node: Node) -> bool:
    return node.attributes.get("maxOccurs", "1") not in ("0", "1")


def _repeat_elements_not_groups(group: Node) -> None:
    """JSON keeps no order among keys, so a repeating group becomes repeating elements."""
    if not repeats(group):
        return
    del group.attributes["maxOccurs"]
    for child in group.children:
        if child.tag == "element":
            child.attributes["maxOccurs"] = "unbounded"
        if group.tag == "choice":
            child.attributes["minOccurs"] = "0"
    if group.tag == "choice":
        group.tag = "sequence"
    elif len(group.children) > 1:
        for child in group.children:
            child.attributes["inTurns"] = "true"  # As in a, b, a, b: lists cannot say that.


def documentation_of(element: Element) -> str:
    texts = element.iterchildren("{*}documentation")
    return " ".join(" ".join(str(t) for text in texts for t in text.itertext()).split())


def tag_text(tag: str, attributes: dict[str, str], content: str = "") -> str:
    start = tag + "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
    return f"<{start}>{content}</{tag}>" if content else f"<{start}/>"
