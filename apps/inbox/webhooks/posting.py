"""Posts JSON to an address that staff gave, through the guarded client."""

from collections.abc import Iterable, Sequence

from apps.inbox.webhooks.deliveries import Receipt
from apps.workspaces.runtime.process import egress, network
from konektor.services.errors import Refusal
from konektor.services.executor.scrubbing import Scrubber
from konektor.services.net.client import NetError
from konektor.services.policy.masks import without_card_numbers

SECONDS = 15
LONGEST_URL = 2_000
LOGGED_CHARACTERS = 500
_READ_BYTES = 32_768  # Far more than is logged, so that no echoed secret is cut in two.


def checked_url(text: str) -> str:
    url = text if "://" in text else f"https://{text}"
    try:
        egress.check(url)
    except Refusal as refusal:
        raise Refusal(refusal.code, refusal.detail, field="url") from None
    return url


async def post(
    url: str, body: bytes, *, secrets: Iterable[str], headers: Sequence[tuple[str, str]] = ()
) -> Receipt:
    headers = [("Content-Type", "application/json"), *headers]
    try:
        answer = await network.send(
            "POST", url, headers=headers, body=body, seconds=SECONDS, max_bytes=_READ_BYTES
        )
    except NetError as error:
        return Receipt(_is_success(error.status), error.detail, error.status)
    if 300 <= answer.status < 400:
        return Receipt(False, "Redirects are not followed. Give the final address.", answer.status)
    text = without_card_numbers(Scrubber(secrets).value(answer.body.decode(errors="replace")))
    return Receipt(_is_success(answer.status), text[:LOGGED_CHARACTERS], answer.status)


def _is_success(status: int | None) -> bool:
    return status is not None and 200 <= status < 300
