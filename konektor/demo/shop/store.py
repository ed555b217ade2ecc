"""The shop's books: the samples, and a ledger of every order and refund made since."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from konektor.demo.shop import samples
from konektor.services.errors import Conflict, Missing

Record = dict[str, Any]


class NewOrder(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)
    product_code: str
    quantity: int = Field(ge=1)
    city: str = Field(min_length=1)
    customer_id: str = ""
    email: str = ""


class NewRefund(BaseModel):
    order_id: str
    customer_id: str
    amount: int = Field(ge=1)  # In cents.
    reason: str = ""


class Store:
    def __init__(self, ledger_file: Path) -> None:
        ledger_file.touch()
        self._file = ledger_file
        self.ledger: list[Record] = list(map(json.loads, ledger_file.read_text().splitlines()))

    def search(self, text: str) -> list[Record]:
        """By code, or else by those of the words that the catalogue knows."""
        if (code := text.strip().upper()) in samples.PRODUCTS:
            return [self.product(code)]
        known = {code: set(each.search_words.split()) for code, each in samples.PRODUCTS.items()}
        typed = {word.removesuffix("s") for word in re.findall(r"\w+", text.casefold())}
        wanted = typed & set().union(*known.values())
        return [self.product(code) for code, words in known.items() if wanted and wanted <= words]

    def orders(self) -> list[Record]:
        refunds = self._made("refund")
        return [
            order | {"refunded_cents": _sum(refunds, "amount_cents", order_id=order["order_id"])}
            for order in (*samples.ORDERS, *self._made("order"))
        ]

    def orders_of(self, customer_id: str) -> list[Record]:
        return [order for order in self.orders() if order["customer_id"] == customer_id]

    def order(self, order_id: str) -> Record:
        for order in self.orders():
            if order["order_id"] == order_id.strip().removeprefix("#"):
                return order
        raise Missing("order")

    def place_order(self, new: NewOrder, key: str) -> Record:
        return self._once("order", key, new, lambda: self._new_order(new))

    def refund(self, new: NewRefund, key: str) -> Record:
        return self._once("refund", key, new, lambda: self._new_refund(new))

    def _once(self, kind: str, key: str, new: BaseModel, make: Callable[[], Record]) -> Record:
        """A repeated idempotency key gets the first answer again, and changes nothing."""
        request = new.model_dump()
        entry = next((entry for entry in self.ledger if key and entry["key"] == key), None)
        if entry is None:
            entry = {"kind": kind, "key": key, "request": request, "answer": make()}
            with self._file.open("a") as file:
                print(json.dumps(entry), file=file)
            self.ledger.append(entry)
        if entry["request"] != request:
            raise Conflict("key_reused", "This idempotency key was used for another request.")
        return dict(entry["answer"])

    def _new_order(self, new: NewOrder) -> Record:
        if (code := new.product_code.upper()) not in samples.PRODUCTS:
            raise Missing("product")
        if (stock := self.product(code)["stock"]) < new.quantity:
            raise Conflict("out_of_stock", f"We have {stock} of that in stock.")
        number = str(1001 + len(self.orders()))
        # Anyone can type an e-mail address, so a guest's order never joins an account.
        stranger = samples.Customer(new.customer_id or f"guest-{number}", "", new.email)
        customer = samples.CUSTOMERS.get(new.customer_id, stranger)
        return samples.new_order(number, customer, code, new.quantity, new.city, "confirmed")

    def _new_refund(self, new: NewRefund) -> Record:
        order = self.order(new.order_id)
        if order["customer_id"] != new.customer_id:
            raise Missing("order")
        if new.amount > (left := order["total_cents"] - order["refunded_cents"]):
            raise Conflict("too_much", f"Only {dollars(left)} of that order is left to refund.")
        return {
            "refund_id": f"R-{len(self._made('refund')) + 1}",
            "order_id": order["order_id"],
            "amount_cents": new.amount,
        }

    def product(self, code: str) -> Record:
        product, sold = samples.PRODUCTS[code], self._made("order")
        return {
            "code": code,
            "name": product.name,
            "price_cents": product.price_cents,
            "stock": product.stock - _sum(sold, "quantity", product_code=code),
        }

    def _made(self, kind: str) -> list[Record]:
        return [entry["answer"] for entry in self.ledger if entry["kind"] == kind]


def dollars(cents: int) -> str:
    return f"${cents / 100:,.2f}"


def _sum(records: list[Record], field: str, **having: str) -> int:
    return sum(record[field] for record in records if having.items() <= record.items())
