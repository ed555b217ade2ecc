from django.urls import path

from apps.activity.api import exporting, views

urlpatterns = [path("usage", views.Usage.as_view()), path("calls.csv", exporting.Export.as_view())]
