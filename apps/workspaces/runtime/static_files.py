"""Serves each app's static/ folder from where it is installed, with no step that collects them."""

from functools import cache
from typing import Any

from django.conf import settings
from django.contrib.staticfiles.finders import AppDirectoriesFinder
from servestatic import ServeStaticASGI

from apps.workspaces.runtime.asgi import Receive, Scope, Send


async def serve_static(scope: Scope, receive: Receive, send: Send) -> None:
    await _files()(scope, receive, send)


@cache
def _files() -> Any:
    files = ServeStaticASGI(None, add_headers_function=_forbid_sniffing)
    for storage in reversed(AppDirectoriesFinder().storages.values()):  # The first app wins.
        files.add_files(storage.location, settings.STATIC_URL)
    return files


def _forbid_sniffing(headers: Any, path: str, url: str) -> None:
    headers["X-Content-Type-Options"] = "nosniff"
