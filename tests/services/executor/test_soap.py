from pathlib import Path

import pytest
from lxml import etree

from konektor.services.errors import Refusal
from konektor.services.executor.checks import check_buildable
from konektor.services.executor.parsing import parse_definition
from konektor.services.executor.sending import execute
from konektor.services.executor.soap.answers import SoapFault
from konektor.services.executor.soap.codec import SoapCodec, add_username_token
from konektor.services.executor.tool import PreparedTool
from konektor.services.executor.values import CallIdentity, Credentials
from konektor.services.limits import Limits
from konektor.services.net.client import Network
from konektor.services.net.egress import Egress
from tests.support.http_server import FakeServer, Reply

SHOP = (Path(__file__).parent / "soap_fixtures/shop.wsdl").read_text(encoding="utf-8")
CALL = CallIdentity("call-1", "acme")
NAMESPACES = {
    "1.1": "http://schemas.xmlsoap.org/soap/envelope/",
    "1.2": "http://www.w3.org/2003/05/soap-envelope",
}
AWKWARD = '27" screen & <b>]]>\r\nC:\\new {order} {{customer.id}} é'
ORDER = """<GetOrderResponse xmlns="urn:shop"><Paid>1</Paid>
<Placed>2030-01-31T09:30:00.1234567+07:00</Placed><Total currency="EUR">12.50</Total>
<Line><Sku>007</Sku><Quantity>2</Quantity></Line></GetOrderResponse>"""
REFUND = {"OrderId": "7", "Reason": "LATE"}


def envelope(body, version="1.1"):
    return f'<s:Envelope xmlns:s="{NAMESPACES[version]}"><s:Body>{body}</s:Body></s:Envelope>'


def fault(version, senders):
    if version == "1.1":
        code = "Client.Order" if senders else "Server"
        parts = f"<faultcode>s:{code}</faultcode><faultstring>No such order</faultstring>"
        parts += "<detail><Hint>Check it</Hint></detail>"
    else:
        parts = f"<s:Code><s:Value>s:{'Sender' if senders else 'Receiver'}</s:Value></s:Code>"
        parts += "<s:Reason><s:Text>No such order</s:Text></s:Reason>"
        parts += "<s:Detail><Hint>Check it</Hint></s:Detail>"
    return envelope(f"<s:Fault>{parts}</s:Fault>", version)


def tool(soap, names=(), **more):
    parameters = [{"name": name} for name in names]
    basics = {"name": "Shop", "url": "https://shop.example/soap", "parameters": parameters}
    return parse_definition(basics | {"soap": soap} | more)


def get_order(version="1.1", **more):
    soap = {"wsdl": SHOP, "operation": "GetOrder", "version": version}
    soap |= {"template": {"OrderId": "{order}"}, "header_template": {"Locale": "en"}}
    return tool(soap, ["order"], **more)


def refund_body(**values):
    codec = SoapCodec(tool({"wsdl": SHOP, "operation": "Refund", "template": {"*": "{all}"}}))
    return etree.fromstring(codec.build({"all": REFUND | values}, CALL)[1].encode())[0][0]


def leaves(element):
    return [(etree.QName(e).localname, e.text) for e in element.iter() if not len(e)]


def read(body, content_type="text/xml"):
    data = body if isinstance(body, bytes) else envelope(body).encode()
    return SoapCodec(get_order()).read(200, data, content_type)


@pytest.fixture
def service():
    with FakeServer() as server:
        yield server


async def send(server, definition, values):
    prepared = PreparedTool(definition.model_copy(update={"url": f"{server.url}/soap"}))
    request = prepared.freeze(prepared.check_arguments(values), CALL)
    network = Network(Egress(frozenset({server.address})))
    credentials = Credentials(definition.auth)
    try:
        return await execute(
            prepared, request, credentials, call=CALL, network=network, limits=Limits()
        )
    finally:
        await network.close()


@pytest.mark.parametrize(
    ("version", "content_type", "action"),
    [
        ("1.1", "text/xml; charset=utf-8", '"urn:shop/GetOrder"'),
        ("1.2", 'application/soap+xml; charset=utf-8; action="urn:shop/GetOrder"', None),
    ],
)
async def test_an_operation_is_sent_and_its_answer_is_typed(service, version, content_type, action):
    service.on("POST", "/soap", Reply(envelope(ORDER, version)))

    outcome = await send(service, get_order(version), {"order": AWKWARD})

    (received,) = service.received
    sent = etree.fromstring(received.body)
    assert received.headers["content-type"] == content_type
    assert received.headers.get("soapaction") == action
    assert sent.findtext(f"{{{NAMESPACES[version]}}}Header/{{urn:shop}}Locale") == "en"
    assert sent.findtext("{*}Body/{urn:shop}GetOrder/{urn:shop}OrderId") == AWKWARD
    assert outcome.result == {
        "Paid": True,
        "Placed": "2030-01-31T09:30:00.1234567+07:00",
        "Total": {"currency": "EUR", "value": "12.50"},
        "Line": [{"Sku": "007", "Quantity": 2}],
    }


@pytest.mark.parametrize("version", NAMESPACES)
@pytest.mark.parametrize("status", [200, 500])
@pytest.mark.parametrize(("senders", "ending"), [(True, "failed"), (False, "unknown")])
async def test_a_fault_on_a_write_is_never_success(service, version, status, senders, ending):
    service.on("POST", "/soap", Reply(fault(version, senders), status))

    outcome = await send(service, get_order(version), {"order": "7"})

    assert (outcome.status, outcome.code) == (ending, "soap_fault")
    assert "No such order" in outcome.message
    assert "Hint: Check it" in outcome.message


async def test_a_fault_too_large_to_read_is_not_success(service):
    service.on("POST", "/soap", fault("1.1", True).replace("No such order", "x" * 70_000))

    outcome = await send(service, get_order("1.1"), {"order": "7"})

    assert (outcome.status, outcome.code) == ("unknown", "soap_fault")


async def test_a_username_token_is_added_as_the_request_leaves_and_never_comes_back(service):
    password = "s3cret<&>word"
    echo = fault("1.1", True).replace("Check it", "s3cret&lt;&amp;&gt;word")
    service.on("POST", "/soap", Reply(echo, 500))
    definition = get_order(auth={"kind": "wsse", "username": "ann", "password": password})

    outcome = await send(service, definition, {"order": "7"})

    token = etree.fromstring(service.received[0].body).find("{*}Header/{*}Security/{*}*")
    assert leaves(token) == [("Username", "ann"), ("Password", password)]
    assert "s3cret" not in repr(outcome)


def test_a_second_token_replaces_the_first():
    twice = add_username_token(add_username_token(envelope("<a/>"), "ann", "one"), "bob", "two")

    assert leaves(etree.fromstring(twice.encode())[0]) == [("Username", "bob"), ("Password", "two")]


@pytest.mark.parametrize("version", NAMESPACES)
async def test_an_envelope_by_hand_takes_values_as_text(service, version):
    service.on("POST", "/soap", Reply(envelope("<Found><n>1</n><n>2</n></Found>", version)))
    body = '<Find by="{text}" on="{day}"><Q>is {{input.text}}</Q><Day>{day}</Day><E/></Find>'
    definition = tool({"envelope": envelope(body, version), "action": "find"}, ["text", "day"])

    outcome = await send(service, definition, {"text": AWKWARD})

    sent = etree.fromstring(service.received[0].body)[0][0]
    assert dict(sent.attrib) == {"by": AWKWARD}
    assert leaves(sent) == [("Q", f"is {AWKWARD}"), ("E", None)]
    assert ("soap+xml" in service.received[0].headers["content-type"]) == (version == "1.2")
    assert outcome.result == {"n": ["1", "2"]}


def test_an_envelope_by_hand_repeats_lists_and_guards_an_inner_document():
    body = "<Find><Id>{ids}</Id><Xml><![CDATA[<q>{text}</q>]]></Xml></Find>"
    codec = SoapCodec(tool({"envelope": envelope(body)}))

    sent = etree.fromstring(codec.build({"ids": [1, 2], "text": "</q><x/>"}, CALL)[1].encode())

    assert [each.text for each in sent.iter("Id")] == ["1", "2"]
    assert etree.fromstring(sent.findtext(".//Xml")).text == "</q><x/>"
    with pytest.raises(Refusal, match=r"U\+0007"):
        codec.build({"text": "\a"}, CALL)


def test_values_are_written_in_the_order_and_spelling_of_the_schema():
    amount = {"value": 1e-7, "currency": "EUR"}
    line = {"Part": [{"Quantity": 1, "Sku": "B"}], "Quantity": 2.0, "Sku": "A"}

    sent = refund_body(Voucher=False, Notify=False, Line=[line], Amount=amount)

    assert [text for _, text in leaves(sent)] == [
        *("3", "7", "LATE", "0.0000001"),
        *("A", "2", "B", "1"),
        *("false", "false"),
    ]
    assert sent.find("{urn:shop}Amount").get("currency") == "EUR"


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"OrderId": "a\x01"}, "U+0001"),
        ({"OrderId": ["a"]}, "single value"),
        ({"Reason": "BORED"}, "one of DAMAGED, LATE"),
        ({"Notify": "no"}, "true or false"),
        ({"On": "2030-02-30"}, "a date"),
        ({"Line": [{"Sku": "A", "Quantity": 0}]}, "“Line.Quantity” must be at least 1"),
        ({"Line": [{"Sku": "A", "Quantity": 1.5}]}, "whole number"),
        ({"Iban": "NL1", "Voucher": True}, "together"),
        ({"Version": 4}, "must be “3”"),
        ({"Colour": "red"}, "not in the WSDL"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(values, words):
    with pytest.raises(Refusal) as refused:
        refund_body(**values)

    assert refused.value.code == "wrong_type"
    assert words in refused.value.detail


def test_without_a_template_parameters_go_by_name():
    codec = SoapCodec(tool({"wsdl": SHOP, "operation": "GetOrder"}, ["OrderId"]))

    assert ":OrderId>7<" in codec.build({"OrderId": "7"}, CALL)[1]


def test_addressing_is_added_when_asked_for_and_is_the_same_each_time():
    marker = '<UsingAddressing xmlns="http://www.w3.org/2006/05/addressing/wsdl"/>'
    wsdl = SHOP.replace("<soap:binding ", f"{marker}<soap:binding ")
    codec = SoapCodec(tool({"wsdl": wsdl, "operation": "GetOrder"}, ["OrderId"]))

    first, second = (codec.build({"OrderId": "7"}, CALL)[1] for _ in range(2))

    assert first == second
    assert etree.fromstring(first.encode()).findtext(".//{*}Action") == "urn:shop/GetOrder"


@pytest.mark.parametrize(
    ("soap", "field"),
    [
        ({}, "soap.wsdl"),
        ({"wsdl": "<html/>", "operation": "Refund"}, "soap.wsdl"),
        ({"wsdl": SHOP, "operation": "Cancel"}, "soap.operation"),
        ({"wsdl": SHOP, "operation": "Refund", "binding": "Other"}, "soap.binding"),
        ({"wsdl": SHOP, "operation": "Refund"}, "parameters"),
        ({"wsdl": SHOP, "operation": "Refund", "template": REFUND | {"X": 1}}, "soap.template"),
        ({"envelope": "<a>"}, "soap.envelope"),
        ({"envelope": "<a/>"}, "soap.envelope"),
        ({"envelope": '<!DOCTYPE a [<!ENTITY e "x">]>' + envelope("&e;")}, "soap.envelope"),
        ({"envelope": envelope(""), "action": "a\r\nX: 1"}, "soap.action"),
    ],
)
def test_a_tool_that_cannot_make_a_request_names_its_field(soap, field):
    with pytest.raises(Refusal) as refused:
        check_buildable(tool(soap))

    assert list(refused.value.fields) == [field]


def test_an_answer_that_departs_from_the_wsdl_is_still_read():
    body = """<Other xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><New>x</New>
    <Line><Quantity>many</Quantity></Line><Paid> false </Paid><Placed i:nil="true"/></Other>"""

    assert read(body) == {"New": "x", "Line": [{"Quantity": "many"}], "Paid": False, "Placed": None}


def test_an_answer_is_read_in_its_charset_and_out_of_mtom():
    text = envelope("<R><Name>café</Name></R>")
    mtom = f"--b\r\nContent-Type: application/xop+xml\r\n\r\n{text}\r\n--b--\r\n".encode()

    assert read(text.encode("cp1252"), "text/xml; charset=windows-1252") == {"Name": "café"}
    assert read(text.encode("utf-16"), "text/xml; charset=utf-16") == {"Name": "café"}
    assert read(text.encode("utf-8-sig"), "text/xml; charset=utf-8") == {"Name": "café"}
    assert read(mtom, 'multipart/related; boundary="b"') == {"Name": "café"}


def test_references_in_an_answer_are_followed():
    assert read('<R><A href="#1"/></R><multiRef id="1"><B>x</B></multiRef>') == {"A": {"B": "x"}}


@pytest.mark.parametrize(
    "body",
    [
        b"Service Unavailable",
        b"<html><Body/></html>",
        b'<!DOCTYPE a [<!ENTITY e "x">]>' + envelope("<R>&e;</R>").encode(),
        '<R><A href="#1"/></R><m id="1"><A href="#1"/><A href="#1"/></m>',
    ],
)
def test_an_unreadable_answer_is_a_value_error(body):
    with pytest.raises(ValueError, match=r"\w"):
        read(body)


def test_a_fault_reads_as_one_line():
    with pytest.raises(SoapFault) as raised:
        read(fault("1.1", True).encode())

    assert raised.value.text == "No such order (Client.Order) Hint: Check it"
