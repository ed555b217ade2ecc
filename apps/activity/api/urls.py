from django.urls import path

from apps.activity.api import export, views

urlpatterns = [path("usage", views.Usage.as_view()), path("calls.csv", export.Export.as_view())]
