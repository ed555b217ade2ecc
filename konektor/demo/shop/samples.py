"""What the sample shop sells, and to whom, before anyone has used it. Money is in US cents."""

from dataclasses import dataclass
from typing import Any

NAME = "Kestrel Supply"
RANGE = "We sell T-shirts, hoodies, mugs and backpacks."


@dataclass(frozen=True)
class Product:
    code: str
    name: str
    price_cents: int
    stock: int
    search_words: str


@dataclass(frozen=True)
class Customer:
    id: str
    name: str
    email: str


PRODUCTS = {
    product.code: product
    for product in (
        Product("KS-BLK-M", "Black T-shirt, size M", 1900, 12, "black shirt tshirt tee m medium"),
        Product("KS-BLK-L", "Black T-shirt, size L", 1900, 0, "black shirt tshirt tee l large"),
        Product("KS-WHT-M", "White T-shirt, size M", 1900, 5, "white shirt tshirt tee m medium"),
        Product("HD-GRY-M", "Grey hoodie, size M", 5400, 3, "grey gray hoodie m medium"),
        Product("MUG-BLU", "Blue enamel mug", 1250, 40, "blue enamel mug cup"),
        Product("BAG-CNV", "Canvas backpack", 8900, 7, "canvas backpack bag rucksack"),
    )
}

ANA = Customer("c-101", "Ana Sample", "ana@example.com")
BEN = Customer("c-102", "Ben Sample", "ben@example.com")
CUSTOMERS = {customer.id: customer for customer in (ANA, BEN)}

# A price and a number of working days.
RATES = {
    **dict.fromkeys(("new york", "boston", "chicago", "seattle", "los angeles"), (490, 2)),
    **dict.fromkeys(("london", "berlin", "paris", "madrid", "lisbon", "toronto"), (990, 5)),
}
RATE_ELSEWHERE = (1490, 8)


def shipping_to(city: str) -> dict[str, Any]:
    cost, days = RATES.get(city.casefold(), RATE_ELSEWHERE)
    return {"city": city, "shipping_cents": cost, "working_days": days}


def new_order(
    order_id: str, customer: Customer, code: str, quantity: int, city: str, status: str
) -> dict[str, Any]:
    product = PRODUCTS[code]
    return {
        "order_id": order_id,
        "status": status,
        "customer_id": customer.id,
        "email": customer.email,
        "product_code": code,
        "product": product.name,
        "quantity": quantity,
        "city": city,
        "total_cents": quantity * product.price_cents + shipping_to(city)["shipping_cents"],
        "staff_note": "Bought in at 40% of the price.",
    }


ORDERS = [
    new_order("1001", ANA, "MUG-BLU", 2, "Lisbon", "delivered"),
    new_order("1002", BEN, "BAG-CNV", 1, "Chicago", "delivered"),
    new_order("1003", ANA, "HD-GRY-M", 1, "Lisbon", "shipped"),
    new_order("1004", BEN, "KS-WHT-M", 3, "Chicago", "being packed"),
]
