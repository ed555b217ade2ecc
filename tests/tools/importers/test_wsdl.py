from pathlib import Path

import pytest
from lxml import etree

from apps.tools.importers import read_import
from apps.tools.importers.results import Choice
from apps.tools.importers.wsdl import wanted_documents
from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_definition
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import CallIdentity
from konektor.services.limits import Limits
from konektor.services.net.egress import Egress
from tests.tools.importers.previews import preview

FIXTURES = Path(__file__).parents[2] / "services/executor/soap_fixtures"
SHOP = (FIXTURES / "shop.wsdl").read_text(encoding="utf-8")
XS = 'xmlns:xs="http://www.w3.org/2001/XMLSchema"'
TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"


def wsdl(schema, parts='<part name="p" element="t:Do"/>', style="document", use="literal"):
    return f"""<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" {XS} xmlns:t="urn:t"
  xmlns:w="http://schemas.xmlsoap.org/wsdl/" xmlns:enc="http://schemas.xmlsoap.org/soap/encoding/"
  xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" targetNamespace="urn:t">
<types><xs:schema targetNamespace="urn:t">{schema}</xs:schema></types>
<message name="In">{parts}</message>
<portType name="P"><operation name="Do"><input message="t:In"/></operation></portType>
<binding name="B" type="t:P">
  <soap:binding style="{style}" transport="http://schemas.xmlsoap.org/soap/http"/>
  <operation name="Do"><input><soap:body use="{use}" namespace="urn:rpc"/></input></operation>
</binding>
<service name="S"><port name="P" binding="t:B">
  <soap:address location="https://shop.example/soap"/></port></service>
</definitions>"""


def value(name, kind="xs:string", more=""):
    return f'<xs:element name="{name}" type="{kind}" {more}/>'


def group(name, *children, more=""):
    content = f"<xs:complexType><xs:sequence>{''.join(children)}</xs:sequence></xs:complexType>"
    return f'<xs:element name="{name}" {more}>{content}</xs:element>'


def only(text, **options):
    (candidate,) = read_import("wsdl", text, Limits(), **options).candidates
    return candidate


def tools(text):
    return [candidate.tool for candidate in read_import("wsdl", text, Limits()).candidates]


def names(tool):
    return [parameter["name"] for parameter in tool["parameters"]]


def envelope(tool, arguments):
    definition = parse_definition(tool)
    check_definition(definition, Limits(), Egress())
    prepared = PreparedTool(definition)
    request = prepared.freeze(prepared.check_arguments(arguments), CallIdentity("1", "acme"))
    return etree.fromstring(request.body.encode())


def leaves(element):
    return [(etree.QName(e).localname, e.text) for e in element.iter() if not len(e)]


def test_each_operation_becomes_one_tool_that_is_off_and_needs_approval():
    order, refund = map(parse_definition, tools(SHOP))

    assert (order.name, order.description) == ("Get order", "Look up one order.")
    assert (order.url, order.soap.version) == ("https://shop.example/soap12", "1.2")
    assert (order.enabled, order.effective_mode) == (False, "requires_approval")
    assert order.parameters[0].description == "As on the café's receipt."
    assert "Refund" not in order.soap.wsdl
    assert "receipt" not in order.soap.wsdl
    assert refund.name == "Refund"


def test_parameters_are_typed_and_reach_the_envelope():
    refund = read_import("wsdl", SHOP, Limits()).candidates[1]
    parameters = {each["name"]: each for each in refund.tool["parameters"]}
    arguments = {"OrderId": "7", "Reason": "LATE", "Line": [{"Sku": "A", "Quantity": 2}]}

    assert parameters["Reason"]["choices"] == ["DAMAGED", "LATE"]
    assert parameters["Notify"]["type"] == "boolean"
    assert parameters["Line"]["schema"]["items"]["properties"] == {
        "Sku": {"type": "string"},
        "Quantity": {"type": "integer", "minimum": 1},
    }
    assert [each.name for each in refund.inputs if each.warning] == ["Amount"]
    assert [text for _, text in leaves(envelope(refund.tool, arguments))] == [
        *("3", "7", "LATE", "A", "2")
    ]


def test_a_header_is_left_out_until_staff_fill_it():
    order = read_import("wsdl", SHOP, Limits()).candidates[0]
    chosen = order.build({"Locale": Choice("fixed", value="{id}")}).as_json()

    assert leaves(envelope(order.tool, {"OrderId": "7"})) == [("OrderId", "7")]
    assert leaves(envelope(chosen, {"OrderId": "7"})) == [("Locale", "{id}"), ("OrderId", "7")]


def test_credentials_are_secrets_to_be_entered():
    login = group("Account", value("Key"), value("Password"))
    spare = group("Spare", value("ApiKey"), more='minOccurs="0"')
    candidate = only(wsdl(group("Do", login, spare, value("Key"))))
    shown = preview(candidate.tool, {"Key": "a"})["body"]

    assert [each.name for each in candidate.inputs] == ["Key"]
    assert sum("looks like a credential" in note for note in candidate.notes) == 3
    assert "".join(etree.fromstring(shown.encode()).itertext()) == "••••" * 2 + "a"
    assert [each["name"] for each in candidate.tool["body_secrets"]] == [
        *("Account_Key", "Account_Password")
    ]


def test_optional_inputs_past_the_limit_are_left_to_tick():
    optional = [value(f"o{n}", more='minOccurs="0"') for n in range(9)]
    candidate = only(wsdl(group("Do", value("id"), *optional)))

    assert names(candidate.tool) == ["id"]
    assert names(candidate.build({"o3": Choice("agent")}).as_json()) == ["id", "o3"]


def test_required_inputs_past_the_limit_share_an_object():
    tool = only(wsdl(group("Do", value("Password"), *(value(f"r{n}") for n in range(9))))).tool
    given = {f"r{n}": "x" for n in range(9)}

    assert tool["soap"]["template"]["Password"] == "{{secret.Password}}"
    assert leaves(envelope(tool, {"body": given}))[1:] == list(given.items())
    with pytest.raises(Refusal):
        envelope(tool, {"body": given | {"Password": "chosen by the model"}})


def test_an_optional_wrapper_is_opened():
    tool = only(wsdl(group("Do", group("request", value("Id"), more='minOccurs="0"')))).tool

    assert envelope(tool, {names(tool)[0]: "7"}).findtext(".//{urn:t}Do/request/Id") == "7"


@pytest.mark.parametrize(
    ("parts", "arguments", "children"),
    [
        ("", {}, []),
        ('<part name="p" element="t:A"/>', {"A": "1"}, ["{urn:t}A"]),
        ('<part name="p" element="t:A"/><part name="B" type="xs:gYear"/>',
         {"A": "1", "B": "2030"}, ["{urn:t}A", "B"]),
    ],
)  # fmt: skip
def test_a_body_may_have_any_number_of_parts(parts, arguments, children):
    body = envelope(only(wsdl(value("A"), parts)).tool, arguments).find("{*}Body")

    assert [child.tag for child in body] == children


def test_rpc_literal_wraps_its_parts_in_the_operation():
    tool = only(wsdl("", '<part name="id" type="xs:int"/>', "rpc")).tool

    assert envelope(tool, {"id": 7}).findtext("{*}Body/{urn:rpc}Do/id") == "7"


def test_rpc_encoded_names_the_type_of_each_value():
    array = """<xs:complexType name="Ids"><xs:complexContent><xs:restriction base="enc:Array">
      <xs:attribute ref="enc:arrayType" w:arrayType="enc:int[]"/>
    </xs:restriction></xs:complexContent></xs:complexType>"""
    tool = only(wsdl(array, '<part name="ids" type="t:Ids"/>', "rpc", "encoded")).tool

    ids = envelope(tool, {"ids_item": [4, 5]}).find(".//ids")

    assert ids.get("{http://schemas.xmlsoap.org/soap/encoding/}arrayType") == "xs:int[2]"
    assert [(item.get(TYPE), item.text) for item in ids] == [("xs:int", "4"), ("xs:int", "5")]


def test_an_operation_that_cannot_be_used_is_skipped_with_its_line():
    imported = read_import(
        "wsdl", SHOP.replace('element="shop:Refund"', 'element="shop:Gone"'), Limits()
    )
    line = SHOP[: SHOP.index('element="shop:Refund"')].count("\n") + 1

    assert [candidate.operation for candidate in imported.candidates] == ["GetOrder"]
    assert f"“Gone” (line {line})" in imported.skipped[0].reason


def doubling_groups():
    twice = '<xs:group name="g{0}"><xs:sequence>{1}{1}</xs:sequence></xs:group>'
    groups = "".join(twice.format(n, f'<xs:group ref="t:g{n + 1}"/>') for n in range(40))
    return f'{groups}<xs:complexType name="L"><xs:group ref="t:g0"/></xs:complexType>'


@pytest.mark.parametrize(
    "endless",
    ['<xs:simpleType name="L"><xs:restriction base="t:L"/></xs:simpleType>', doubling_groups()],
    ids=["own base", "doubling groups"],
)
def test_an_endless_type_is_skipped(endless):
    (skipped,) = read_import(
        "wsdl", wsdl(endless + group("Do", value("a", "t:L"))), Limits()
    ).skipped

    assert "“L” in the WSDL is made from itself" in skipped.reason


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SHOP,
        "\n  " + SHOP,
        SHOP.replace("\n", "\r\n"),
        SHOP.replace("  ", "\t"),
        SHOP.replace("utf-8", "utf-16"),
        SHOP.replace("utf-8", "ISO-8859-1"),
    ],
    ids=["bom", "blank start", "crlf", "tabs", "utf-16", "latin-1"],
)
def test_text_as_it_is_pasted_gives_the_same_tools(text):
    assert tools(text) == tools(SHOP)


def entity_bomb():
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    return f'<!DOCTYPE d [<!ENTITY e0 "x">{levels}]><definitions name="&e9;">&e9;</definitions>'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (entity_bomb(), "DOCTYPE"),
        ('<!DOCTYPE d [<!ENTITY e SYSTEM "types.txt">]>' + wsdl("&e;"), "DOCTYPE"),
        (wsdl('<xs:include schemaLocation="file:///types.xsd"/>'), "“file:///types.xsd” (line 4)"),
        (wsdl('<xs:import schemaLocation="https://x.example/a.xsd"/>'), "https://x.example/a.xsd"),
        ("\n\n" + wsdl("<xs:element>"), "line 6"),
        ("<html/>", "not a WSDL"),
        ("", "cannot be read"),
    ],
    ids=["bomb", "entity", "file", "remote", "broken", "page", "empty"],
)
def test_an_unusable_file_is_refused_with_its_cause(text, words):
    with pytest.raises(Refusal) as refused:
        read_import("wsdl", text, Limits())

    assert words in refused.value.detail


def test_imported_documents_are_asked_for_in_turn_and_then_no_longer_needed():
    text, url = wsdl('<xs:include schemaLocation="xsd/a.xsd"/>'), "https://shop.example/s?wsdl"
    first = f'<xs:schema {XS}><xs:include schemaLocation="b.xsd"/></xs:schema>'
    second = f'<xs:schema {XS}><xs:include schemaLocation="a.xsd"/>{group("Do", value("id"))}'
    documents = {}
    for name, content in (("a", first), ("b", second + "</xs:schema>")):
        assert wanted_documents(text, url, documents) == [f"https://shop.example/xsd/{name}.xsd"]
        documents[f"https://shop.example/xsd/{name}.xsd"] = content

    tool = only(text, source_url=url, documents=documents).tool

    assert wanted_documents(text, url, documents) == []
    assert envelope(tool, {"id": "7"}).findtext(".//{urn:t}Do/id") == "7"
