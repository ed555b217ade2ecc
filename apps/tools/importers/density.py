"""A tiny value takes a hundred times its size once it is built, so values are counted first."""

from collections.abc import Iterable

from konektor.services.errors import Refusal

MOST_JSON_VALUES = 2_000_000
MOST_XML_NODES = 1_000_000
MOST_YAML_VALUES = 1_000_000  # Names count too. A real file of 12 MB has about that many.


def check_json_density(text: str) -> None:
    if sum(map(text.count, ",[{")) > MOST_JSON_VALUES:
        raise too_dense(MOST_JSON_VALUES, "commas and opening brackets in JSON")


def check_xml_density(texts: Iterable[str]) -> None:
    if sum(text.count(sign) for text in texts for sign in "<=") > MOST_XML_NODES:
        raise too_dense(MOST_XML_NODES, "tags and attributes in XML")


def too_dense(most: int, what: str) -> Refusal:
    detail = f"An import can have {most:,} {what}. Export a part of the API."
    return Refusal("import_too_large", detail, field="text")
