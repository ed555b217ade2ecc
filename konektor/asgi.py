import os

import django
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "konektor.settings")
django.setup(set_prefix=False)

from channels.routing import ProtocolTypeRouter  # noqa: E402

from apps.gateway.mcp import door  # noqa: E402
from apps.gateway.operations.front import RoutedRequest, operated  # noqa: E402
from apps.inbox.sockets import sockets  # noqa: E402
from apps.inbox.widget import looks  # noqa: E402
from apps.workspaces.api.router import serve_api  # noqa: E402
from apps.workspaces.runtime.asgi import Receive, Scope, Send  # noqa: E402
from apps.workspaces.runtime.lifespan import lifespan  # noqa: E402
from apps.workspaces.runtime.page_handler import PageHandler  # noqa: E402
from apps.workspaces.runtime.static_files import serve_static  # noqa: E402

pages = PageHandler(RoutedRequest)


async def http(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["path"].startswith("/api/v1/"):
        await serve_api(scope, receive, send)
    elif scope["path"] in door.PATHS:
        await door.serve_mcp(scope, receive, send)
    elif looks.PATH.fullmatch(scope["path"]):
        await looks.serve_looks(scope, send)
    elif scope["path"].startswith(settings.STATIC_URL):
        await serve_static(scope, receive, send)
    else:
        await pages(scope, receive, send)


application = operated(
    ProtocolTypeRouter({"http": http, "websocket": sockets, "lifespan": lifespan})
)
