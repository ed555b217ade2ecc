from django.urls import path

from apps.workspaces.api import views

urlpatterns = [
    path("keys", views.Keys.as_view()),
    path("keys/<id>", views.Key.as_view()),
]
