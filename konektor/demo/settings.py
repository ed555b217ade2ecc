"""The product's settings, except that signing in leads to the Try it page."""

from urllib.parse import urlencode

from konektor.demo.shop.samples import ANA
from konektor.settings import *  # noqa: F403

SUGGESTIONS = [
    "Is the black T-shirt in stock?",
    "I'd like to order 2 blue mugs to Lisbon",
    "Where is order 1003?",
    "Where is order 1002?",
    "Please refund $12.50 on order 1001, one mug arrived chipped",
    "Refund all of order 1003",
]

ROOT_URLCONF = "konektor.demo.urls"
LOGIN_REDIRECT_URL = "/inbox/try/?" + urlencode(
    {
        "customer.id": ANA.id,
        "customer.name": ANA.name,
        "customer.email": ANA.email,
        "say": SUGGESTIONS,
    },
    doseq=True,
)
