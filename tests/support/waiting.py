import time


def eventually(check, *, seconds=15):
    """The first true value that `check` gives."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"Still false after {seconds} seconds."
        time.sleep(0.02)
    return value
