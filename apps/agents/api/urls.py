from django.urls import path

from apps.agents.api import texts, views

urlpatterns = [
    path("model", views.Model.as_view()),
    path("models", views.Models.as_view()),
    path("agents", views.Agents.as_view()),
    path("agents/<str:slug>", views.OneAgent.as_view()),
    path("agents/<str:slug>/definition", texts.Definition.as_view()),
    path("agents/<str:slug>/compile", texts.Compile.as_view()),
    path("configuration", texts.Configuration.as_view()),
]
