from django.urls import include, path

from apps.inbox import actions
from apps.inbox.api import approvals, conversations, day
from apps.inbox.notifications import api as notifications
from apps.inbox.webhooks import api as webhooks
from apps.inbox.widget import api as widget

# A sender's id for a conversation may hold slashes, so the bare address comes last.
urlpatterns = [
    path("messages", conversations.Messages.as_view()),
    path("attachments/<str:id>", conversations.Attachment.as_view()),
    path("opening-hours", day.Hours.as_view()),
    path("budget", day.Budget.as_view()),
    path("approvals", approvals.Approvals.as_view()),
    path("approvals/<str:id>/approve", approvals.Approve.as_view()),
    path("approvals/<str:id>/reject", approvals.Reject.as_view()),
    path("approvals/<str:id>/reopen", approvals.Reopen.as_view()),
    path("approvals/<str:id>", approvals.OneApproval.as_view()),
    path("webhooks", webhooks.Webhooks.as_view()),
    path("webhooks/<str:id>", webhooks.OneWebhook.as_view()),
    path("webhooks/<str:id>/secret", webhooks.Secret.as_view()),
    path("webhooks/<str:id>/deliveries", webhooks.Deliveries.as_view()),
    path("webhooks/<str:id>/deliveries/<str:delivery>/resend", webhooks.Resend.as_view()),
    path("notifications/slack", notifications.Slack.as_view()),
    path("notifications/slack/test", notifications.SlackTest.as_view()),
    path("", include("apps.inbox.home.api")),
    path("customer-data/", include("apps.inbox.privacy.api")),
    path("widget", widget.Settings.as_view()),
    path("widget/secret", widget.Secret.as_view()),
    path("conversations", conversations.Conversations.as_view()),
    path("conversations/<path:name>/replies", conversations.Replies.as_view()),
    path("conversations/<path:name>/notes", conversations.Notes.as_view()),
    path("conversations/<path:name>/assign", conversations.Assignment.as_view()),
    path(
        "conversations/<path:name>/reopen",
        conversations.Change.as_view(),
        {"action": actions.reopen},
    ),
    path("conversations/<path:name>/suggestion", conversations.Suggestion.as_view()),
    path(
        "conversations/<path:name>/take-over",
        conversations.Change.as_view(),
        {"action": actions.take_over},
    ),
    path(
        "conversations/<path:name>/hand-back",
        conversations.Change.as_view(),
        {"action": actions.hand_back},
    ),
    path(
        "conversations/<path:name>/close", conversations.Change.as_view(), {"action": actions.close}
    ),
    path("conversations/<path:name>", conversations.OneConversation.as_view()),
]
