"""Saving mTLS profiles: a client certificate, its key, and the hosts that may be shown it."""

import re
import ssl
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from django.db import transaction
from pydantic import Field

from apps.tools.models import CertificateProfile
from apps.tools.profiles import ProfileSettings, begin_change, check_name, origins_of, record_change
from apps.workspaces.access import Actor
from apps.workspaces.fields import is_hint
from konektor.services.errors import Refusal
from konektor.services.executor.definition import Trimmed
from konektor.services.executor.parsing import parse_part
from konektor.services.net.connections import ClientCertificate, tls_context

PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----.*?(-----END [A-Z ]+-----|\Z)", re.S
)
_READ_ONLY = ("id", "subject", "expires_at", "validity", "tools")
_PEM = serialization.Encoding.PEM


class CertificateSettings(ProfileSettings):
    certificate: Trimmed = Field(description="PEM: the client certificate, and any chain.")
    key: Trimmed = Field("", description="PEM. Blank keeps the stored one.")
    passphrase: str = Field("", description="Opens an encrypted key, and is not stored.")
    ca: Trimmed = Field("", description="PEM: also trust servers signed by these authorities.")


@transaction.atomic
def save_certificate_profile(
    actor: Actor, changes: Mapping[str, Any], profile: CertificateProfile | None = None
) -> CertificateProfile:
    """What `changes` leaves out stays as it is, and so does a blank or hinted key."""
    stored = begin_change(actor, profile)
    before = _settings_of(stored) if stored else None
    given = {name: value for name, value in changes.items() if name not in _READ_ONLY}
    data = {name: value for name, value in ((before or {}) | given).items() if value is not None}
    settings = parse_part(CertificateSettings, data)
    origins = origins_of(settings.hosts, schemes=("https",))
    row = stored or CertificateProfile(workspace=actor.workspace)
    check_name(row, settings.name)
    key = _key(settings, stored, origins)
    chain = _chain_for(key, _certificates(settings.certificate, "certificate"))

    key_text = _key_text(key)
    new_secrets = ["key"] if key_text != row.key else []
    row.name, row.origins, row.key = settings.name, origins, key_text
    # Written anew, so that a key that was pasted among the certificates is not kept with them.
    row.certificate, row.expires_at = _text(chain), chain[0].not_valid_after_utc
    row.ca = _text(_certificates(settings.ca, "ca")) if settings.ca else ""
    _check_usable(row)
    if before != (after := _settings_of(row)) or new_secrets:
        row.save()
        record_change(actor, row, before, after | {"new_secrets": new_secrets})
    return row


def subject_of(profile: CertificateProfile) -> str:
    return x509.load_pem_x509_certificate(profile.certificate.encode()).subject.rfc4514_string()


def _settings_of(profile: CertificateProfile) -> dict[str, Any]:
    return {name: getattr(profile, name) for name in ("name", "hosts", "certificate", "ca")}


def _certificates(text: str, field: str) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(text.encode())
    except (ValueError, x509.InvalidVersion):
        detail = "This is not a certificate. Give the text from -----BEGIN CERTIFICATE----- on."
        raise Refusal("invalid_certificate", detail, field=field) from None


def _key(
    settings: CertificateSettings, stored: CertificateProfile | None, origins: list[str]
) -> PrivateKeyTypes:
    if settings.key and not is_hint(settings.key):
        return _opened(settings.key, settings.passphrase)
    if bundled := PRIVATE_KEY.search(settings.certificate):
        return _opened(bundled[0], settings.passphrase)
    if stored is None:
        raise Refusal("missing_secret", "Enter the certificate's private key.", field="key")
    if not set(origins) <= set(stored.origins):
        detail = "This would show the certificate to a new host, so enter the key again."
        raise Refusal("missing_secret", detail, field="key")
    return _opened(stored.key, "")


def _opened(text: str, passphrase: str) -> PrivateKeyTypes:
    locked = "BEGIN ENCRYPTED" in text or "4,ENCRYPTED" in text
    try:
        return serialization.load_pem_private_key(
            text.encode(), passphrase.encode() if locked else None
        )
    except (ValueError, TypeError, UnsupportedAlgorithm):
        if locked:
            detail = "This key is encrypted. Enter the passphrase that opens it."
            raise Refusal("invalid_key", detail, field="passphrase") from None
        detail = "This is not a private key. Give the text from -----BEGIN PRIVATE KEY----- on."
        raise Refusal("invalid_key", detail, field="key") from None


def _chain_for(key: PrivateKeyTypes, found: list[x509.Certificate]) -> list[x509.Certificate]:
    """With the key's own certificate first, wherever it was in the file."""
    for certificate in found:
        with suppress(ValueError, UnsupportedAlgorithm):
            if certificate.public_key() == key.public_key():
                return [certificate, *(other for other in found if other != certificate)]
    detail = "This key does not belong to this certificate. Give the two that were issued together."
    raise Refusal("key_mismatch", detail, field="key")


def _text(certificates: Iterable[x509.Certificate]) -> str:
    return "".join(certificate.public_bytes(_PEM).decode() for certificate in certificates)


def _key_text(key: PrivateKeyTypes) -> str:
    plain = serialization.NoEncryption()
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, plain).decode()


def _check_usable(profile: CertificateProfile) -> None:
    try:
        tls_context(None, ClientCertificate(profile.certificate, profile.key, profile.ca))
    except ssl.SSLError:
        detail = "This certificate is too weak for a secure connection. Ask for a new one."
        raise Refusal("invalid_certificate", detail, field="certificate") from None
