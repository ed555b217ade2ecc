from django.urls import path

from apps.gateway.api import calls

urlpatterns = [
    path("calls", calls.Calls.as_view()),
    path("calls/<str:id>", calls.OneCall.as_view()),
    path("calls/<str:id>/settle", calls.Settle.as_view()),
]
