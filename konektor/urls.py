from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

api = [
    path("", include("apps.inbox.api.urls")),
    path("", include("apps.gateway.api.urls")),
    path("", include("apps.activity.api.urls")),
    path("", include("apps.tools.api.urls")),
    path("", include("apps.agents.api.urls")),
    path("", include("apps.workspaces.api.urls")),
]

urlpatterns = [
    path("api/v1/", include(api)),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api-docs"),
    path("inbox/", include("apps.inbox.pages.urls")),
    path("admin/", include("apps.workspaces.accounts.urls")),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(url="/admin/")),
]
