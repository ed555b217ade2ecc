"""The addresses of all sockets."""

from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import URLRouter
from django.urls import path, re_path

from apps.inbox.sockets.consumers import NOT_ALLOWED, NoticeSocket, PageSocket
from apps.inbox.sockets.listeners import query_of
from apps.inbox.widget.socket import widget_route
from apps.workspaces.runtime.asgi import Receive, Scope, Send


class Closed(AsyncWebsocketConsumer):  # type: ignore[misc]
    channel_layer_alias = None

    async def connect(self) -> None:
        await self.close(NOT_ALLOWED)


async def inbox(scope: Scope, receive: Receive, send: Send) -> None:
    socket = PageSocket() if "page" in query_of(scope) else NoticeSocket()
    await socket(scope, receive, send)


inbox_route = path("ws/inbox", inbox)  # type: ignore[arg-type]
sockets = URLRouter([inbox_route, widget_route, re_path("", Closed.as_asgi())])
