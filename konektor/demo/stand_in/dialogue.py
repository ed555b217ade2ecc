"""The stand-in's next move. Like a real model, it knows only the request that it was sent."""

import re
from typing import Any

from konektor.demo.shop.samples import RANGE
from konektor.demo.stand_in.hearing import Topic, Wish, hear
from konektor.demo.stand_in.offers import Offer, Use, offers_by_topic
from konektor.demo.stand_in.wording import STILL_WAITING, describe, is_setback, read_result
from konektor.services.agent.history import UPDATE_MARK, ChatMessage
from konektor.services.executor.cutting import shorten

HELP = (
    "I can check stock, shipping costs and orders, place an order, or ask for a refund. "
    "Try “Is the black T-shirt in stock?”"
)
FROM_THE_TEAM = "Hello, you are now talking to our team. How can I help you?"
_QUESTIONS = {
    "product": f"{RANGE} Which product do you mean?",
    "variant": "Which one would you like?",
    "city": "Which city should we ship to?",
    "order": "What is your order number?",
    "email": "Which e-mail address did you give with that order?",
    "identity": "Please check the number and the e-mail address, and send them again.",
    "amount": "How much should we refund?",
}
_UPDATE = re.compile(rf"{re.escape(UPDATE_MARK)}.*?(?:\n\n(?!Note: )|$)", re.S)
_GOODS = re.compile("shirt|hoodie|mug|backpack", re.I)
_OTHER_QUESTION = re.compile(r"What is your (\w+)\?$")
# What "it" stands for, in a message that names nothing itself.
_REFERENTS: dict[Topic | None, str] = {
    "stock": "product",
    "order": "product",
    "status": "order",
    "refund": "order",
}
# An answer to these questions can sound like a new topic: "Ship it to Paris."
_SOUNDS_LIKE = {"order": "status", "email": "status", "identity": "status", "city": "shipping"}

Result = dict[str, Any]


def next_move(messages: list[ChatMessage], tools: list[dict[str, Any]]) -> str | Use:
    start = max(index for index, message in enumerate(messages) if message["role"] == "user")
    said, updates = _own_words(messages[start])[-1], _UPDATE.findall(messages[start]["content"])
    outcomes = [text.partition("outcome: ")[2] for text in updates if "outcome: " in text]
    if outcomes:
        return "\n".join(describe(read_result(outcome)) for outcome in outcomes)
    wish, offers = _wish_in(messages), offers_by_topic(tools)
    results = _results(messages[start:], offers)
    if wish.topic == "person" and not said:
        return FROM_THE_TEAM  # A teammate who has taken over wants a suggestion.
    if wish.topic is None or not said:
        return _small_talk(said, messages)
    if wish.topic == "person":
        wish.facts = {"summary": f"The customer asks for a person: “{shorten(said, 200)}”"}
    for topic, result in results.items():
        if topic == "identify" and result.get("code") == "not_found":
            return f"I could not find that order. {_QUESTIONS['identity']}"
        if topic == wish.topic or is_setback(result):
            return describe(result)
    return _pursue(wish.topic, wish.facts, offers, results)


def _pursue(
    topic: Topic, facts: dict[str, str], offers: dict[Topic, Offer], results: dict[Topic, Result]
) -> str | Use:
    # It is offered only to a guest. Once it has succeeded, their own tools take its place.
    if topic in ("status", "orders", "refund") and "identify" in offers:
        return _use(offers["identify"], facts)
    if topic not in offers:
        return "I am sorry, I cannot do that here. Our team can help you with it."
    can_list = "orders" in offers and not offers["orders"].lacking(facts)
    if topic in ("status", "refund") and "order" not in facts and can_list:
        if "orders" not in results:
            return _use(offers["orders"], facts)
        if question := _settle_order(facts, results["orders"]):
            return question
    if topic == "order" and "product" in facts and "stock" in offers:
        if "stock" not in results:
            return _use(offers["stock"], facts)
        if objection := _settle_product(facts, results["stock"]):
            return objection
    if topic == "refund" and "order" in facts and "amount" not in facts and "status" in offers:
        if "status" not in results:
            return _use(offers["status"], facts)
        if objection := _settle_amount(facts, results["status"]):
            return objection
    return _use(offers[topic], {"quantity": "1"} | facts)


def _use(offer: Offer, facts: dict[str, str]) -> str | Use:
    if lacking := offer.lacking(facts):
        return _QUESTIONS.get(lacking, f"What is your {lacking}?")
    return offer.use(facts)


def _settle_order(facts: dict[str, str], result: Result) -> str | None:
    orders = result.get("orders", [])
    words = [word.removesuffix("s") for word in facts.get("product", "").lower().split()]
    named = [o for o in orders if any(word in o.get("product", "").lower() for word in words)]
    if len(candidates := named or orders) != 1:
        return f"{describe({'orders': candidates})}\n{_QUESTIONS['order']}"
    facts["order"] = candidates[0]["order_id"]
    return None


def _settle_product(facts: dict[str, str], result: Result) -> str | None:
    match result.get("products"):
        case [{"code": code, "stock": int(stock)}] if stock >= int(facts.get("quantity", 1)):
            facts["product"] = code
        case [_, _, *_]:
            return f"{describe(result)}\n{_QUESTIONS['variant']}"
        case list():
            return f"I am sorry, I cannot place that order. {describe(result)}"
    return None


def _settle_amount(facts: dict[str, str], order: Result) -> str | None:
    if "total_cents" in order:
        if not (left := order["total_cents"] - order.get("refunded_cents", 0)):
            return f"Order {facts['order']} has already been refunded in full."
        facts["amount"] = f"{left / 100:.2f}"
    return None


def _own_words(message: ChatMessage) -> list[str]:
    """What stands before, between and after Konektor's updates."""
    return [words.strip() for words in _UPDATE.split(message["content"])]


def _wish_in(messages: list[ChatMessage]) -> Wish:
    wish, asked = Wish(), None
    mentioned: dict[str, str] = {}
    for message in messages:
        if message["role"] == "assistant":
            asked = _asked_in((message.get("content") or "").strip())
        for text in filter(None, _own_words(message) if message["role"] == "user" else ()):
            wish = _follow(wish, text, asked)
            referent = None if "product" in wish.facts else _REFERENTS.get(wish.topic)
            mentioned |= wish.facts
            wish.facts |= {
                fact: mentioned[fact] for fact in mentioned if fact in (referent, "email")
            }
    return wish


def _follow(earlier: Wish, text: str, asked: str | None) -> Wish:
    """A message either brings up something new, or adds to the wish before it."""
    heard = hear(text)
    if asked and heard.topic in (None, earlier.topic, _SOUNDS_LIKE.get(asked)):
        return Wish(earlier.topic, earlier.facts | _answer(earlier, heard, text, asked))
    if heard.topic is None and re.match(r"(and|what about|how about)\b", text, re.I):
        city = heard.facts.get("product") if earlier.topic == "shipping" else None
        return Wish(earlier.topic, ({"city": city} if city else {}) | heard.facts)
    if heard.topic is None and _GOODS.search(text):
        return Wish("stock", heard.facts)
    return heard


def _answer(earlier: Wish, heard: Wish, text: str, asked: str) -> dict[str, str]:
    facts, words = heard.facts, heard.facts.get("product", "")
    if asked == "variant":
        is_code = words.isupper() and "-" in words
        return facts | {"product": words if is_code else f"{earlier.facts.get('product')} {words}"}
    if asked == "amount" and (number := re.search(r"\d{1,9}(\.\d\d?)?", text)):
        return {"amount": facts.get("amount", number[0])}
    if asked == "city" and (city := facts.get("city", words)):
        return {"city": city}
    return facts if asked in _QUESTIONS else {asked: text}


def _asked_in(reply: str) -> str | None:
    other = _OTHER_QUESTION.search(reply)
    known = (fact for fact, question in _QUESTIONS.items() if reply.endswith(question))
    return next(known, other[1] if other else None)


def _results(turn: list[ChatMessage], offers: dict[Topic, Offer]) -> dict[Topic, Result]:
    reports = {m["tool_call_id"]: m["content"] for m in turn if m["role"] == "tool"}
    return {
        topic: read_result(reports[call["id"]])
        for message in turn
        for call in message.get("tool_calls", [])
        for topic, offer in offers.items()
        if offer.name == call["function"]["name"]
    }


def _small_talk(said: str, messages: list[ChatMessage]) -> str:
    results = [read_result(m["content"]) for m in messages if m["role"] == "tool"]
    if any(result.get("status") == "waiting" for result in results):
        return STILL_WAITING
    if not said:
        return "Is there anything else that I can help you with?"
    return "You are welcome!" if re.search(r"\bthank", said, re.I) else HELP
