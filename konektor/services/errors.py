"""The one error that users see: a stable code, and a sentence that names the fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class Refusal(Exception):
    """`fields` maps dotted paths such as `parameters.0.name` to what is wrong there."""

    def __init__(
        self,
        code: str,
        detail: str,
        *,
        field: str | None = None,
        fields: dict[str, list[str]] | None = None,
        status: int = 400,
    ) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.fields = fields or ({field: [detail]} if field else {})
        self.status = status


def invalid(field: str, detail: str) -> Refusal:
    return Refusal("invalid", detail, field=field)


@contextmanager
def at_field(field: str) -> Iterator[None]:
    """Shows a refusal from inside beside this field."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.code, refusal.detail, field=field) from None


class Missing(Refusal):
    """Also raised for another workspace's id, which must look the same."""

    def __init__(self, what: str) -> None:
        super().__init__("not_found", f"There is no such {what}.", status=404)


class Forbidden(Refusal):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail, status=403)


class Conflict(Refusal):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail, status=409)


class TooMany(Refusal):
    def __init__(
        self, detail: str, *, retry_after: int, code: str = "rate_limited", status: int = 429
    ) -> None:
        super().__init__(code, detail, status=status)
        self.retry_after = retry_after
