"""The MCP SDK takes a second to import, so it is loaded on first use, off the event loop."""

import asyncio
import threading
from importlib import import_module

_loaded: set[str] = set()
_one_at_a_time = threading.Lock()  # Two threads inside its circular imports would see half of it.


def is_loaded(module: str) -> bool:
    return module in _loaded


async def load(module: str) -> None:
    """After this, an `import` of the module costs nothing."""
    if module not in _loaded:
        await asyncio.to_thread(_import, module)


def _import(module: str) -> None:
    with _one_at_a_time:
        import_module(module)
    _loaded.add(module)
