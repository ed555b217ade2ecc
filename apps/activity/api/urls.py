from django.urls import path

from apps.activity.api import views

urlpatterns = [path("usage", views.Usage.as_view())]
