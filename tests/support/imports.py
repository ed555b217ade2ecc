"""Small files to import."""

import json

SCHEMA = """<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:shop"
    elementFormDefault="qualified">
  <element name="GetStock">
    <complexType><sequence><element name="code" type="string"/></sequence></complexType>
  </element>
  <element name="Stock" type="int"/>
</schema>"""


def wsdl_file(address, schema_location):
    return f"""<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:shop="urn:shop"
    xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" targetNamespace="urn:shop">
  <types><schema xmlns="http://www.w3.org/2001/XMLSchema">
    <import namespace="urn:shop" schemaLocation="{schema_location}"/>
  </schema></types>
  <message name="In"><part name="body" element="shop:GetStock"/></message>
  <message name="Out"><part name="body" element="shop:Stock"/></message>
  <portType name="Shop">
    <operation name="GetStock"><input message="shop:In"/><output message="shop:Out"/></operation>
  </portType>
  <binding name="ShopSoap" type="shop:Shop">
    <soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
    <operation name="GetStock">
      <soap:operation soapAction="GetStock"/>
      <input><soap:body use="literal"/></input><output><soap:body use="literal"/></output>
    </operation>
  </binding>
  <service name="Shop">
    <port name="Soap" binding="shop:ShopSoap"><soap:address location="{address}/soap"/></port>
  </service>
</definitions>"""


def openapi_file(server, reports=0):
    """An order, a refund with twelve inputs, one that no tool can send, and some reports."""
    text = {"type": "string"}
    fields = {"order": text, "amount": {"type": "number"}} | {f"note{n}": text for n in range(10)}
    schema = {"type": "object", "required": ["order"], "properties": fields}
    order_id = {"name": "id", "in": "path", "required": True, "schema": text}
    refund = {"requestBody": {"content": {"application/json": {"schema": schema}}}}
    paths = {
        "/orders/{id}": {"get": {"summary": "Get order", "parameters": [order_id]}},
        "/refunds": {"post": {"summary": "Refund", **refund}, "options": {}},
    } | {f"/reports/r{n}": {"get": {"summary": f"Report {n}"}} for n in range(reports)}
    key = {"type": "apiKey", "in": "header", "name": "X-Shop-Key"}
    return json.dumps(
        {
            "openapi": "3.0.3",
            "servers": [{"url": server}],
            "paths": paths,
            "components": {"securitySchemes": {"key": key}},
        }
    )
