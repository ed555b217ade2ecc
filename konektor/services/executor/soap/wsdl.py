"""The SOAP operations of a WSDL, and for each a small WSDL that describes it alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from konektor.services.executor.soap.declarations import (
    STRING,
    Declarations,
    Node,
    documentation_of,
    tag_text,
)
from konektor.services.executor.soap.documents import gather_documents, wsdl_refusal
from konektor.services.executor.soap.shapes import Shape, Shapes
from konektor.services.executor.soap.xml import (
    BINDINGS,
    WSDL,
    Element,
    attributes_of,
    local_name,
    namespace_of,
    resolve_name,
)

_HTTP = "http://schemas.xmlsoap.org/soap/http"
_ADDRESSING = "http://www.w3.org/2006/05/addressing/wsdl"
_OWN = "urn:konektor:operation"


@dataclass(frozen=True)
class Part:
    name: str
    kind: str  # "element" or "type"
    target: str


@dataclass(frozen=True)
class Message:
    body: list[Part]
    headers: list[Part]
    namespace: str = ""
    encoded: bool = False


class Wsdl:
    def __init__(self, text: str, location: str, documents: Mapping[str, str]) -> None:
        found = gather_documents(text, location, documents)
        for missing, line in found.missing.items():
            raise wsdl_refusal(
                f"The WSDL needs another document, “{missing}” (line {line}), and references to "
                "files or other addresses are not followed. Import the WSDL by its address, or "
                "use a single-file version (often at “?singleWsdl”)."
            )
        self.declarations = Declarations(found.schemas)
        self.shapes = Shapes(self.declarations)
        self.definitions = found.definitions
        self._named: dict[tuple[str, str], Element] = {}
        for root in self.definitions:
            for element in root.iterchildren(f"{{{WSDL}}}*"):
                kind, name = local_name(element.tag), element.get("name", "")
                self._named[kind, f"{{{root.get('targetNamespace', '')}}}{name}"] = element
                self._named.setdefault((kind, name), element)

    def find(self, kind: str, user: Element, attribute: str) -> Element | None:
        name = resolve_name(user, user.get(attribute, ""))
        return self._named.get((kind, name), self._named.get((kind, local_name(name))))

    def each(self, path: str) -> Iterator[Element]:
        return (element for root in self.definitions for element in root.iterfind(path))

    @cached_property
    def operations(self) -> list["Operation"]:
        """Of every SOAP binding. The best come first: https, then SOAP 1.1."""
        found = [
            Operation(self, binding, element)
            for source in self.each(f"{{{WSDL}}}binding")
            for version, namespace in BINDINGS.items()
            if (soap := source.find(f"{{{namespace}}}binding")) is not None
            for binding in [Binding(self, source, soap, version)]
            for element in source.iterchildren(f"{{{WSDL}}}operation")
        ]
        return sorted(found, key=lambda operation: operation.binding.rank)


class Binding:
    def __init__(self, wsdl: Wsdl, source: Element, soap: Element, version: str) -> None:
        self.name, self.version = source.get("name", ""), version
        self.style, self.target = soap.get("style", "document"), _target_namespace(source)
        self.over_http = soap.get("transport", _HTTP).rstrip("/").lower().endswith("http")
        addresses = [
            address.get("location", "").strip()
            for port in wsdl.each("{*}service/{*}port")
            if wsdl.find("binding", port, "binding") is source
            for address in port.iterchildren("{*}address")
        ]
        self.address = min(addresses, key=_address_rank, default="")
        self.rank = (not self.over_http, _address_rank(self.address), version)
        port_type = wsdl.find("portType", source, "type")
        self.port_type = "" if port_type is None else port_type.get("name", "")
        described = [] if port_type is None else port_type.iterchildren("{*}operation")
        self.abstract = {operation.get("name", ""): operation for operation in [*described][::-1]}
        linked = {link.get("URI", "")[1:] for link in source.iterchildren("{*}PolicyReference")}
        policies = [p for p in wsdl.each("{*}Policy") if linked & set(attributes_of(p).values())]
        self.assertions = {local_name(e.tag) for top in (source, *policies) for e in top.iter()}
        self.uses_addressing = bool(self.assertions & {"UsingAddressing", "Addressing"})


class Operation:
    """Its messages raise Refusal where the WSDL leaves them undefined."""

    def __init__(self, wsdl: Wsdl, binding: Binding, source: Element) -> None:
        self._wsdl, self._source, self.binding = wsdl, source, binding
        self.name = source.get("name", "")
        self._abstract = binding.abstract.get(self.name)
        soap = source.find(f"{{{BINDINGS[binding.version]}}}operation")
        settings = attributes_of(soap)
        self.action = settings.get("soapAction", "").strip() or self._addressing_action()
        self.is_rpc = settings.get("style", binding.style) == "rpc"

    @property
    def documentation(self) -> str:
        sources = [each for each in (self._abstract, self._source) if each is not None]
        return next(filter(None, map(documentation_of, sources)), "")

    @cached_property
    def request(self) -> Message:
        if not self.binding.over_http:
            raise wsdl_refusal(f"“{self.name}” is not offered over HTTP.")
        if (message := self._message("input", strict=True)) is None:
            raise wsdl_refusal(f"The WSDL describes no request for “{self.name}”.")
        return message

    @cached_property
    def answer(self) -> Message:
        return self._message("output", strict=False) or Message([], [])

    @cached_property
    def header_shape(self) -> Shape:
        return self._holding(self.request.headers, {"minOccurs": "0"})

    @cached_property
    def answer_shape(self) -> Shape:
        return self._holding(self.answer.body, {})

    @cached_property
    def input_shape(self) -> Shape:
        parts = self._holding(self.request.body, {})
        return next(iter(parts.fields.values())).shape if self.is_wrapped else parts

    @cached_property
    def is_wrapped(self) -> bool:
        """Whether the inputs are the contents of the body's one element, as is usual."""
        fields = list(self._holding(self.request.body, {}).fields.values())
        return not self.is_rpc and len(fields) == 1 and fields[0].shape.scalar is None

    def excerpt(self, *, with_answer: bool = True) -> str:
        request, answer = self.request, self.answer.body if with_answer else []
        messages = {"input": request.body, "headers": request.headers, "output": answer}
        prefixes, schemas = self._wsdl.declarations.excerpt(
            (part.kind, part.target) for parts in messages.values() for part in parts
        )
        used = ("input", "output") if answer else ("input",)
        abstract = "".join(tag_text(f"w:{name}", {"message": f"op:{name}"}) for name in used)
        port = tag_text("w:operation", {"name": self.name}, abstract)
        return "\n".join(
            [
                f'<w:definitions xmlns:w="{WSDL}" xmlns:soap="{BINDINGS[self.binding.version]}"',
                f' xmlns:op="{_OWN}" targetNamespace="{_OWN}" {prefixes}>',
                tag_text("w:types", {}, schemas),
                *(self._message_text(name, parts) for name, parts in messages.items()),
                tag_text("w:portType", {"name": "port"}, port),
                self._binding_text(),
                "</w:definitions>",
            ]
        )

    def _message_text(self, name: str, parts: list[Part]) -> str:
        prefixed = self._wsdl.declarations.prefixed
        texts = (tag_text("w:part", {"name": p.name, p.kind: prefixed(p.target)}) for p in parts)
        return tag_text("w:message", {"name": name}, "".join(texts))

    def _binding_text(self) -> str:
        request, binding = self.request, self.binding
        use = {"use": "encoded" if request.encoded else "literal"}
        namespace = {"namespace": request.namespace} if self.is_rpc and request.namespace else {}
        contents = tag_text("soap:body", use | namespace) + "".join(
            tag_text("soap:header", use | {"message": "op:headers", "part": part.name})
            for part in request.headers
        )
        action = tag_text("soap:operation", {"soapAction": self.action})
        style = "rpc" if self.is_rpc else "document"
        lines = [
            f'<UsingAddressing xmlns="{_ADDRESSING}"/>' if binding.uses_addressing else "",
            tag_text("soap:binding", {"transport": _HTTP, "style": style}),
            tag_text(
                "w:operation", {"name": self.name}, action + tag_text("w:input", {}, contents)
            ),
        ]
        return tag_text("w:binding", {"name": binding.name, "type": "op:port"}, "".join(lines))

    def _addressing_action(self) -> str:
        request = None if self._abstract is None else self._abstract.find("{*}input")
        settings = attributes_of(request if self.binding.uses_addressing else None)
        return next((v for name, v in settings.items() if local_name(name) == "Action"), "")

    def _holding(self, parts: list[Part], occurs: dict[str, str]) -> Shape:
        uses = [
            {"ref": p.target} if p.kind == "element" else {"name": p.name, "type": p.target}
            for p in parts
        ]
        return self._wsdl.shapes.holding([Node("element", use | occurs) for use in uses])

    def _message(self, direction: str, *, strict: bool) -> Message | None:
        use = None if self._abstract is None else self._abstract.find(f"{{*}}{direction}")
        source = None if use is None else self._wsdl.find("message", use, "message")
        if source is None:
            return None
        headers = [
            part
            for header in self._source.iterfind(f"{{*}}{direction}/{{*}}header")
            if (holder := self._wsdl.find("message", header, "message")) is not None
            for part in holder.iterchildren("{*}part")
            if part.get("name") == header.get("part")
        ]
        body = self._source.find(f"{{*}}{direction}//{{*}}body")
        settings = attributes_of(body)
        parts = [part for part in source.iterchildren("{*}part") if part not in headers]
        if "parts" in settings:
            parts = [part for part in parts if part.get("name") in settings["parts"].split()]
        return Message(
            [self._part(part, strict) for part in parts],
            [self._part(part, strict) for part in headers],
            settings.get("namespace", self.binding.target),
            settings.get("use") == "encoded",
        )

    def _part(self, source: Element, strict: bool) -> Part:
        kind = "element" if source.get("element") else "type"
        name = resolve_name(source, source.get(kind, ""))
        if target := self._wsdl.declarations.find(kind, name):
            return Part(
                local_name(target) if kind == "element" else source.get("name", ""), kind, target
            )
        if strict:
            raise wsdl_refusal(
                f"“{self.name}” needs the {kind} “{local_name(name)}” (line {source.sourceline}), "
                f"which the WSDL does not define in “{namespace_of(name)}”."
            )
        return Part(source.get("name", ""), "type", STRING)


def _target_namespace(element: Element) -> str:
    return element.getroottree().getroot().get("targetNamespace", "")


def _address_rank(address: str) -> int:
    return {"https": 0, "http": 1}.get(address.partition(":")[0].lower(), 2)
