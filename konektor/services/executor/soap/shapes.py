"""What an element holds, as JSON sees it: named fields, or one typed value."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from konektor.services.executor.soap.declarations import (
    PARTICLES,
    STRING,
    Declarations,
    Node,
    repeats,
)
from konektor.services.executor.soap.documents import wsdl_refusal
from konektor.services.executor.soap.xml import XSD, local_name, namespace_of

TEXT_KEY = "value"  # The text of an element that also has attributes.
_MOST_ANCESTORS = 50
_MOST_STEPS = 5_000  # Groups that hold each other twice grow as entities do.
_INTEGERS = {"integer", "long", "int", "short", "byte"}
_JSON_TYPES = {"boolean": "boolean", "decimal": "number", "float": "number", "double": "number"}


@dataclass(frozen=True)
class Scalar:
    built_in: str = "string"
    choices: tuple[str, ...] = ()
    facets: dict[str, str] = field(default_factory=dict)

    @cached_property
    def json_type(self) -> str:
        name = self.built_in
        if name in _INTEGERS or name.endswith("Integer") or name.startswith("unsigned"):
            return "integer"
        return _JSON_TYPES.get(name, "string")


@dataclass(frozen=True)
class Field:
    name: str
    shape: "Shape"
    place: str = "element"  # Or "attribute", or "text".
    required: bool = True
    repeats: bool = False
    most: int | None = None  # How many a request may hold, if it repeats.
    nillable: bool = False
    fixed: str | None = None
    documentation: str = ""
    branches: tuple[tuple[int, int], ...] = ()  # For each choice around it: which, and its branch.


class Shape:
    """Fields are worked out when first asked for, so types may contain themselves."""

    def __init__(
        self, shapes: "Shapes", node: Node | None, name: str = "", label: str = ""
    ) -> None:
        self._shapes, self._node, self.name = shapes, node, name
        self.label = label or local_name(name)  # A type without a name has its element's.
        attributes = node.attributes if node else {}
        self.array_of = attributes.get("arrayOf")
        self.is_abstract = attributes.get("abstract") == "true"
        self.documentation = node.documentation if node else ""

    @cached_property
    def scalar(self) -> Scalar | None:
        if self._node is None:
            return Scalar(local_name(self.name))
        if self._node.tag == "complexType":
            return None
        self._shapes.check_finite(self._node)
        own = self._node.child("restriction") or Node("restriction", {})
        base = self._shapes.type_of(own, "base").scalar or Scalar()
        facets = [(c.tag, c.attributes["value"]) for c in own.children if "value" in c.attributes]
        choices = tuple(dict.fromkeys(value for tag, value in facets if tag == "enumeration"))
        return Scalar(base.built_in, choices or base.choices, base.facets | dict(facets))

    @cached_property
    def fields(self) -> dict[str, Field]:
        if self._node is None or self.scalar:
            return {}
        self._shapes.check_finite(self._node)
        node, inherited = self._node, []
        content = node.child("complexContent", "simpleContent")
        if content and (derivation := content.child("extension", "restriction")):
            node, base = derivation, self._shapes.type_of(derivation, "base")
            inherited = [Field(TEXT_KEY, base, "text")] if base.scalar else [*base.fields.values()]
            if derivation.tag == "restriction":  # It repeats the elements that it keeps.
                inherited = [each for each in inherited if each.place != "element"]
        found = [*inherited, *self._shapes.fields_in(node)]
        taken = {each.name for each in found if each.place != "attribute"}
        named = [
            replace(each, name=f"attr__{each.name}")
            if each.place == "attribute" and each.name in taken
            else each
            for each in found
        ]
        return {each.name: each for each in named}


class Shapes:
    def __init__(self, declarations: Declarations) -> None:
        self._declarations = declarations
        self._named: dict[str, Shape] = {}
        self._inline: dict[int, Shape] = {}

    def named(self, name: str) -> Shape:
        if name not in self._named:
            node = None if namespace_of(name) == XSD else self._declarations.get("type", name)
            self._named[name] = Shape(self, node, name)
        return self._named[name]

    def type_of(self, node: Node, attribute: str = "type") -> Shape:
        if inline := node.child("complexType", "simpleType"):
            shape = Shape(self, inline, label=node.attributes.get("name", ""))
            return self._inline.setdefault(id(inline), shape)
        return self.named(node.attributes.get(attribute, STRING))

    def check_finite(self, start: Node) -> None:
        """Follows what a type is made from, its bases and groups, but not into its elements."""
        stack = [(start, 0)]
        for _ in range(_MOST_STEPS):
            if not stack:
                return
            node, depth = stack.pop()
            if depth > _MOST_ANCESTORS:
                break
            kind, link = ("type", "base") if "base" in node.attributes else (node.tag, "ref")
            if linked := self._declarations.get(kind, node.attributes.get(link, "")):
                stack.append((linked, depth + 1))
            stack += [
                (c, depth)
                for c in node.children
                if c.tag != "element" and "value" not in c.attributes
            ]
        name = start.attributes.get("name")
        what = f"The type “{name}”" if name else "A type"
        raise wsdl_refusal(f"{what} in the WSDL is made from itself, or from too many groups.")

    def holding(self, elements: list[Node]) -> Shape:
        return Shape(self, Node("complexType", {}, elements))

    def fields_in(
        self, node: Node, optional: bool = False, branches: tuple[tuple[int, int], ...] = ()
    ) -> Iterator[Field]:
        for index, child in enumerate(node.children):
            inside = (*branches, (id(node), index)) if node.tag == "choice" else branches
            may_lack = optional or node.tag == "choice" or child.attributes.get("minOccurs") == "0"
            target = self._declarations.get(child.tag, child.attributes.get("ref", "")) or child
            if child.tag in (*PARTICLES, "attributeGroup"):
                yield from self.fields_in(target, may_lack, inside)
            elif child.tag == "attribute":
                required = child.attributes.get("use") == "required"
                yield replace(self._field(child, target, required, ()), place="attribute")
            elif child.tag == "element" and child.attributes.get("maxOccurs") != "0":
                yield self._field(child, target, not may_lack, inside)

    def _field(
        self, use: Node, target: Node, required: bool, branches: tuple[tuple[int, int], ...]
    ) -> Field:
        shape = self.type_of(target)
        most = "1" if "inTurns" in use.attributes else use.attributes.get("maxOccurs", "")
        return Field(
            name=target.attributes.get("name", ""),
            shape=shape,
            required=required,
            repeats=repeats(use),
            most=int(most) if most.isdecimal() else None,
            nillable=target.attributes.get("nillable") == "true",
            fixed=use.attributes.get("fixed", target.attributes.get("fixed")),
            documentation=use.documentation or target.documentation or shape.documentation,
            branches=branches,
        )
