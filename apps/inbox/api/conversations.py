import base64
from collections.abc import Callable
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.roster import roster_of
from apps.inbox import actions
from apps.inbox.api.shapes import (
    AssignmentSerializer,
    ConversationFilterSerializer,
    ConversationSerializer,
    FileSerializer,
    IncomingMessageSerializer,
    MessageSerializer,
    NoteSerializer,
    TextSerializer,
    ThreadSerializer,
    TurnSerializer,
)
from apps.inbox.attachments import access_file
from apps.inbox.intake import Accepted, accept_message
from apps.inbox.models import Channel, Conversation, Kind, Status
from apps.inbox.runs.suggestion import suggest_reply
from apps.inbox.turns import Turn, read_turn, wait_for_turn
from apps.workspaces.access import Actor
from apps.workspaces.api.base import AsyncRequest, Endpoint
from apps.workspaces.api.schema import PREFER_WAIT
from apps.workspaces.models import Scope
from apps.workspaces.runtime import rows
from konektor.services.errors import Missing

_incoming = IncomingMessageSerializer()  # Building one costs more than using it.


def conversation_named(actor: Actor, name: str) -> Conversation:
    found = rows.first(
        Conversation, workspace_id=actor.workspace.pk, channel=Channel.API, name=name
    )
    if found is None:
        raise Missing("conversation")
    return found


class ConverseEndpoint(Endpoint):
    scopes = (Scope.CONVERSE,)


class Messages(ConverseEndpoint):
    @extend_schema(
        request=IncomingMessageSerializer,
        responses={200: TurnSerializer, 202: TurnSerializer},
        parameters=[PREFER_WAIT],
    )
    async def post(self, request: AsyncRequest) -> Response:
        """A customer's message. Answers 202 while the agent is still working."""
        seconds = request.wait_seconds()

        def accept(actor: Actor) -> tuple[Accepted, Turn | None]:
            given = _incoming.run_validation(request.data)
            accepted = accept_message(
                actor.workspace,
                given["conversation"],
                given["text"],
                sender_id=given.get("id"),
                customer=actor.vouched_customer(given.get("customer")),
                agent=given.get("agent"),
                attachments=given["attachments"],
            )
            if agent := roster_of(actor.workspace).by_id.get(accepted.conversation.agent_id):
                actor.require_environment(agent.row.environment)  # Refusing undoes the unit.
            if seconds and accepted.conversation.status == Status.WORKING:
                return accepted, None
            return accepted, read_turn(accepted.conversation.pk, accepted.position)

        accepted, turn = await request.act(accept)
        turn = turn or await wait_for_turn(accepted.conversation.pk, accepted.position, seconds)
        replies = [{"text": text} for text in turn.replies]
        body = {"status": turn.status, "replies": replies, "approvals": turn.approvals}
        return Response(body, 202 if turn.status == Status.WORKING else 200)


class Conversations(ConverseEndpoint):
    @extend_schema(
        operation_id="conversations_list",
        parameters=[ConversationFilterSerializer],
        responses=ConversationSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        wanted = ConversationFilterSerializer().run_validation(request.query_params.dict())
        found = Conversation.objects.filter(
            workspace=self.actor.workspace, channel=Channel.API, **wanted
        )
        return self.page(found, ConversationSerializer().to_representation)


class OneConversation(ConverseEndpoint):
    @extend_schema(responses=ThreadSerializer)
    def get(self, request: Request, name: str) -> Response:
        return Response(ThreadSerializer(conversation_named(self.actor, name)).data)


class Replies(ConverseEndpoint):
    @extend_schema(request=TextSerializer, responses={201: MessageSerializer})
    def post(self, request: Request, name: str) -> Response:
        """A teammate's reply. The agent stays silent until it is handed back."""
        text = TextSerializer().run_validation(request.data)["text"]
        message = actions.reply(self.actor, conversation_named(self.actor, name).pk, text)
        return Response(MessageSerializer(message).data, 201)


class Notes(ConverseEndpoint):
    @extend_schema(responses=NoteSerializer(many=True))
    def get(self, request: Request, name: str) -> Response:
        """What only the team sees. Never pass it on to the customer."""
        messages = conversation_named(self.actor, name).messages
        notes = messages.filter(kind__in=(Kind.NOTE, Kind.SUMMARY)).exclude(text="")
        return self.get_paginated_response(
            NoteSerializer(notes.order_by("position"), many=True).data
        )

    @extend_schema(request=TextSerializer, responses={201: NoteSerializer})
    def post(self, request: Request, name: str) -> Response:
        text = TextSerializer().run_validation(request.data)["text"]
        note = actions.add_note(self.actor, conversation_named(self.actor, name).pk, text)
        return Response(NoteSerializer(note).data, 201)


class Assignment(ConverseEndpoint):
    @extend_schema(request=AssignmentSerializer, responses=ConversationSerializer)
    def post(self, request: Request, name: str) -> Response:
        """The agent carries on."""
        member = AssignmentSerializer().run_validation(request.data)["member"]
        changed = actions.assign(self.actor, conversation_named(self.actor, name).pk, member)
        return Response(ConversationSerializer(changed).data)


class Attachment(ConverseEndpoint):
    @extend_schema(responses=FileSerializer)
    def get(self, request: Request, id: str) -> Response:
        file = access_file(self.actor, id)
        data = base64.b64encode(file.data).decode()
        return Response({"name": file.name, "content_type": file.content_type, "data": data})


class Change(ConverseEndpoint):
    @extend_schema(request=None, responses=ConversationSerializer)
    def post(
        self, request: Request, name: str, action: Callable[[Actor, UUID], Conversation]
    ) -> Response:
        changed = action(self.actor, conversation_named(self.actor, name).pk)
        return Response(ConversationSerializer(changed).data)


class Suggestion(ConverseEndpoint):
    @extend_schema(request=None, responses=TextSerializer)
    async def post(self, request: AsyncRequest, name: str) -> Response:
        """A reply for a teammate to edit. It uses only tools that read, and sends nothing."""
        conversation = await request.act(conversation_named, name)
        return Response({"text": await suggest_reply(await request.actor(), conversation.pk)})
