from django.urls import include, path

from apps.tools.api import tools

urlpatterns = [
    path("tools", tools.Tools.as_view()),
    path("tools/test", tools.Test.as_view()),
    path("tools/preview", tools.Preview.as_view()),
    path("tools/<str:id>", tools.OneTool.as_view()),
    path("tools/<str:id>/reset", tools.ResetCircuit.as_view()),
    path("tools/<str:id>/try-rules", tools.TryRules.as_view()),
    path("", include("apps.tools.api.profiles")),
    path("", include("apps.tools.api.imports")),
    path("", include("apps.tools.api.exports")),
    path("", include("apps.tools.api.mcp")),
]
