"""What a customer wants, as far as patterns can tell from plain English."""

import re
from dataclasses import dataclass, field
from typing import Literal

Topic = Literal["stock", "shipping", "status", "orders", "order", "refund", "identify", "person"]

_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNT = rf"(?:\d{{1,3}}|{'|'.join(_NUMBER_WORDS)})"
_WISH = r"(?:i'?d like|i would like|i want|i need|i'?ll (?:take|have)|(?:can|could|may) i)"
_ORDER_NUMBER = r"(?:#|\border (?:number |no\.? )?#?)(?=\d{4})"

# The first that matches wins.
_TOPICS: dict[Topic, str] = {
    "person": r"\b(?:human|real person|manager)\b|\b(?:talk|speak|chat) (?:to|with) "
    r"(?:some(?:one|body)|an? (?:person|agent)|(?:the|your) (?:team|staff))",
    "refund": r"refund|money back|\breturn\b|reimburse",
    "orders": r"\b(?:my|past|previous|recent) orders|order history|what (?:have|did) i (?:order|b)",
    "status": rf"\bstatus|\btrack|\bwhere\b.*\b(?:my|order)\b|\bmy (?:order|parcel|package)"
    rf"|{_ORDER_NUMBER}",
    "order": rf"\b(?:order|buy|purchase|send me)\b|{_WISH} (?:get |have )?(?:an?|the|{_COUNT})\b"
    r"|i'?ll take",
    "shipping": r"\bship|\bdeliver|\bpostage",
    "stock": r"stock|availab|\b(?:have|sell|got|left|price|costs?|much)\b",
}
# Each is cut out of the text in turn. What is left, less the filler, names the product.
_FACTS = {
    "email": r"([\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+)",
    "reason": r"(?:\b(?:because|since)\s+|[,.:;]\s+(?=(?:it|they|one) ))(.{3,200})",
    "amount": r"\$\s?(\d[\d,]{0,8}(?:\.\d\d?)?)|\b(\d[\d,]{0,8}(?:\.\d\d?)?) ?(?:dollars?|usd)\b"
    r"|(?<=refund )(\d{1,3}(?:\.\d\d?)?) (?=on|for|from|of)",
    "code": r"\b((?!t-shirt)[a-z]{2,3}-[a-z]{3}(?:-[a-z]{1,2})?)\b",
    "order": r"\b(\d{4,12})\b",
    "city": r"\bto (?!(?:order|buy|purchase|get|have|know|check|see|ship|deliver|send|return|refund"
    r"|place|track|ask|make|me|my|you|the|an?)\b)"
    r"([^\W\d]+(?: (?!please|cost|take|and|for)[^\W\d]+)?)",
    "quantity": rf"\b({_COUNT})\b",
}
_FILLER_TEXT = """
a an the this that these those it its them they of for in on at to and or with about from
i i'd id i'll ill i'm me my we you your is are was be do does did can could may would will
what what's which how where where's when there any some still now also then too just many much
hi hello hey please thanks thank yes ok okay like want need get take know check see tell size
have has got sell left price cost costs stock available availability order buy purchase place
send ship shipped shipping deliver delivered delivery refund return money back status track
parcel package number x full all ones products something email e-mail address
"""
_FILLER = frozenset(_FILLER_TEXT.split())


@dataclass
class Wish:
    topic: Topic | None = None
    facts: dict[str, str] = field(default_factory=dict)


def hear(text: str) -> Wish:
    text = " ".join(text.replace("’", "'").split())
    topic = next((t for t, pattern in _TOPICS.items() if re.search(pattern, text, re.I)), None)
    facts = {}
    for name, pattern in _FACTS.items():
        if found := re.search(pattern, text, re.I):
            facts[name] = next(filter(None, found.groups())).strip(" .!?")
            text = f"{text[: found.start()]} {text[found.end() :]}"
    if facts.get("quantity", "").lower() in _NUMBER_WORDS:
        facts["quantity"] = str(_NUMBER_WORDS.index(facts["quantity"].lower()) + 1)
    words = [word for word in re.findall(r"\w[\w'-]*", text) if word.lower() not in _FILLER]
    if product := facts.pop("code", "").upper() or " ".join(words[:12]):
        facts["product"] = product
    return Wish(topic, facts)
