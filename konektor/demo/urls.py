from django.conf import settings
from django.http import HttpResponseRedirect
from django.urls import path

from konektor import urls

urlpatterns = [
    path("", lambda request: HttpResponseRedirect(settings.LOGIN_REDIRECT_URL)),
    *urls.urlpatterns,
]
