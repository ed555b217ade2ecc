"""Inputs of any size."""

import json

from tests.support.tools import parameter


def tool(url, name="Trial", **more):
    return {"name": name, "description": "For the benchmark.", "enabled": True, "url": url} | more


def stock_tool(shop, name="Check stock", **more):
    return tool(f"{shop}/stock/{{code}}", name, parameters=[parameter("code")], **more)


def refund_tool(shop, name="Refund", **more):
    parameters = [parameter("order"), parameter("amount", "number")]
    return tool(f"{shop}/refunds", name, method="POST", parameters=parameters, **more)


def wide_tool(shop, size):
    parameters = [parameter(f"field{n}", example="x") for n in range(size)]
    return tool(f"{shop}/refunds", method="POST", reads_only=True, parameters=parameters)


def orders(size):
    """Every other one is customer 7's."""
    return json.dumps(
        [
            {
                "id": 1000 + n,
                "customer_id": str(7 + n % 2),
                "email": f"person{n}@example.com",
                "note": "Please leave it at the door, or ring 555 0100.",
                "lines": [{"code": f"A-{n}", "count": 2, "price": 19.99}],
            }
            for n in range(size)
        ]
    ).encode()


def curl(size):
    body = json.dumps({f"field{n}": f"value {n}" for n in range(size)})
    return f"curl https://api.shop.example/refunds -H 'X-Api-Key: 0123456789ab' --json '{body}'"


def openapi(size):
    """Half of the operations read, and half write an object that refers to another."""

    def content(name):
        return {"content": {"application/json": {"schema": reference(name)}}}

    def reference(name):
        return {"$ref": f"#/components/schemas/{name}"}

    text = {"type": "string", "description": "A line of text, as the customer gave it."}
    schemas = {"Address": {"type": "object", "properties": {f"line{n}": text for n in range(5)}}}
    paths = {}
    for n in range(size // 2):
        fields = {f"field{n}x{each}": text for each in range(6)} | {"to": reference("Address")}
        schemas[f"Thing{n}"] = {"type": "object", "properties": fields}
        answers = {"responses": {"200": {"description": "It", **content(f"Thing{n}")}}}
        paths[f"/things{n}/{{id}}"] = {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": text}],
            "get": {"summary": f"Get thing {n}", **answers},
            "put": {"summary": f"Change thing {n}", "requestBody": content(f"Thing{n}"), **answers},
        }
    servers = [{"url": "https://api.shop.example"}]
    return {"openapi": "3.0.3", "servers": servers, "paths": paths} | {
        "components": {"schemas": schemas}
    }


def wsdl(size, address="https://api.shop.example"):
    def each(text):
        return "".join(text.replace("#", str(n)) for n in range(size))

    elements = """<element name="Get#"><complexType><sequence>
      <element name="code" type="string"/></sequence></complexType></element>
    <element name="Got#"><complexType><sequence>
      <element name="order" type="shop:Order" maxOccurs="unbounded"/>
    </sequence></complexType></element>"""
    messages = """<message name="In#"><part name="body" element="shop:Get#"/></message>
    <message name="Out#"><part name="body" element="shop:Got#"/></message>"""
    operations = """<operation name="Get#">
      <input message="shop:In#"/><output message="shop:Out#"/></operation>"""
    bound = """<operation name="Get#"><soap:operation soapAction="Get#"/>
      <input><soap:body use="literal"/></input><output><soap:body use="literal"/></output>
    </operation>"""
    return f"""<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:shop="urn:shop"
    xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" targetNamespace="urn:shop">
  <types><schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:shop"
      elementFormDefault="qualified">
    <complexType name="Order"><sequence><element name="id" type="int"/>
      <element name="state" type="string"/><element name="total" type="decimal"/>
    </sequence></complexType>{each(elements)}
  </schema></types>{each(messages)}
  <portType name="Shop">{each(operations)}</portType>
  <binding name="ShopSoap" type="shop:Shop">
    <soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>{each(bound)}
  </binding>
  <service name="Shop">
    <port name="Soap" binding="shop:ShopSoap"><soap:address location="{address}/soap"/></port>
  </service>
</definitions>"""


def soap_answer(size):
    order = "<order><id>{}</id><state>shipped</state><total>19.99</total></order>"
    return (
        '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>'
        f'<Got0 xmlns="urn:shop">{"".join(map(order.format, range(size)))}</Got0>'
        "</s:Body></s:Envelope>"
    ).encode()
