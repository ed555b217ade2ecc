"""Cases that take data out of the filled server."""

from tests.support.api import ok


def _download(client, address, calls):
    """The newest calls, as far as it takes to read that many."""

    def work():
        lines = 0
        with client.stream("GET", address) as response:
            for chunk in response.raise_for_status().iter_bytes():
                if (lines := lines + chunk.count(b"\n")) >= calls:
                    return
        raise AssertionError(f"The file has only {lines} lines.")

    return work


def csv_page(stage, calls):
    return _download(stage.owner, "/admin/activity/call/export/", calls)


def csv_by_rest(stage, calls):
    return _download(stage.api.http, "/calls.csv", calls)


def _ask(stage, action, **whose):
    def work():
        assert ok(stage.api.post(f"/customer-data/{action}", whose))["conversations"]

    return work


def export(stage, conversations):
    return _ask(stage, "export", id=f"regular-{conversations}")


def erase(stage, conversations):
    return _ask(stage, "erase", id=f"regular-{conversations}")


def export_by_email(stage, customer):
    return _ask(stage, "export", email=f"person.{customer}@example.com")


def erase_by_email(stage, customer):
    return _ask(stage, "erase", email=f"person.{customer}@example.com")
