from django.urls import path

from apps.workspaces.api import views

urlpatterns = [
    path("keys", views.Keys.as_view()),
    path("keys/<str:id>", views.Key.as_view()),
    path("members", views.Members.as_view()),
    path("members/<str:id>", views.Member.as_view()),
    path("invitations", views.Invitations.as_view()),
    path("invitations/<str:id>", views.OneInvitation.as_view()),
    path("workspace", views.OwnWorkspace.as_view()),
    path("audit", views.Audit.as_view()),
]
