import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "konektor.settings")
pages = get_asgi_application()

from channels.routing import ProtocolTypeRouter  # noqa: E402

from apps.gateway.mcp import door  # noqa: E402
from apps.gateway.operations.front import RoutedRequest, operated  # noqa: E402
from apps.inbox.sockets import sockets  # noqa: E402
from apps.inbox.widget import looks  # noqa: E402
from apps.workspaces.api.router import serve_api  # noqa: E402
from apps.workspaces.runtime.asgi import Receive, Scope, Send, bounded  # noqa: E402
from apps.workspaces.runtime.lifespan import lifespan  # noqa: E402


async def http(scope: Scope, receive: Receive, send: Send) -> None:
    # Django's own handler costs a thread and a database connection for each request.
    if scope["path"].startswith("/api/v1/"):
        await serve_api(scope, receive, send)
    elif scope["path"] in door.PATHS:
        await door.serve_mcp(scope, receive, send)
    elif looks.PATH.fullmatch(scope["path"]):
        await looks.serve_looks(scope, send)
    else:
        await bounded(pages, scope, receive, send)


pages.request_class = RoutedRequest
application = operated(
    ProtocolTypeRouter({"http": http, "websocket": sockets, "lifespan": lifespan})
)
