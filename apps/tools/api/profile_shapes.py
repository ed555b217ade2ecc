"""The shapes of the profile endpoints. Profiles are validated where they are saved."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel, Field
from rest_framework import serializers

from apps.tools.models.profiles import Validity
from apps.tools.profiles import ProfileSettings
from apps.tools.profiles_connecting import Status
from apps.tools.profiles_mtls import CertificateSettings
from konektor.services.executor.definition import Auth


class AuthProfileInput(ProfileSettings):
    auth: Auth


class AuthProfileChanges(BaseModel):
    name: str = ""
    hosts: list[str] = []
    auth: Auth = Auth()


class SavedAuthProfile(AuthProfileInput):
    id: UUID
    connection: Status | None = Field(description="Null unless the kind is `oauth2_code`.")
    tools: list[str] = Field(description="The names of the tools that use it.")


class SavedAuthProfiles(BaseModel):
    results: list[SavedAuthProfile]
    next: str | None


class Connection(BaseModel):
    status: Status
    redirect_uri: str = Field(description="Register this address with the provider.")


class RefreshTokenSerializer(serializers.Serializer[Any]):
    refresh_token = serializers.CharField(max_length=16_384)


class CertificateChanges(CertificateSettings):
    name: str = ""
    hosts: list[str] = []
    certificate: str = ""


class SavedCertificate(ProfileSettings):
    id: UUID
    certificate: str
    key: str = Field(description="Always hidden.")
    ca: str
    subject: str
    expires_at: datetime
    validity: Validity = Field(description="`expiring` in its last 30 days.")
    tools: list[str] = Field(description="The names of the tools that use it.")


class SavedCertificates(BaseModel):
    results: list[SavedCertificate]
    next: str | None
