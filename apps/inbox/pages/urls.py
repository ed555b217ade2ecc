from django.urls import include, path

from apps.inbox import actions
from apps.inbox.pages import buttons, files, inbox, try_it

of_a_conversation = [
    path("", inbox.conversation, name="conversation"),
    path("reply", buttons.write, {"action": actions.reply}, name="reply"),
    path("note", buttons.write, {"action": actions.add_note}, name="note"),
    path("take-over", buttons.change, {"action": actions.take_over}, name="take_over"),
    path("hand-back", buttons.change, {"action": actions.hand_back}, name="hand_back"),
    path("close", buttons.change, {"action": actions.close}, name="close"),
    path("reopen", buttons.change, {"action": actions.reopen}, name="reopen"),
    path("assign", buttons.assign, name="assign"),
    path("read", buttons.mark_read, name="read"),
    path("suggest", buttons.suggest, name="suggest"),
]
of_a_card = [
    path("", inbox.card, name="card"),
    path("approve", buttons.approve, name="approve"),
    path("reject", buttons.reject, name="reject"),
    path("edit", buttons.edit, name="edit"),
    path("reopen", buttons.reopen_card, name="reopen_card"),
]
of_a_call = [
    path("", inbox.call, name="call"),
    path("happened", buttons.settle, {"verdict": "happened"}, name="happened"),
    path("did-not-happen", buttons.settle, {"verdict": "did_not_happen"}, name="did_not_happen"),
    path("send-again", buttons.settle, {"verdict": "send_again"}, name="send_again"),
]

app_name = "inbox"
urlpatterns = [
    path("", inbox.home, name="home"),
    path("conversations/<str:id>/", include(of_a_conversation)),
    path("cards/<str:id>/", include(of_a_card)),
    path("calls/<str:id>/", include(of_a_call)),
    path("attachments/<str:id>/", files.attachment, name="attachment"),
    path("attachments/<str:id>/image", files.attachment, {"inline": True}, name="image"),
    path("try/", try_it.try_it, name="try_it"),
    path("try/say", try_it.say, name="try_say"),
    path("try/again", try_it.start_again, name="try_again"),
]
