"""Gives a file's values their types, and fetches the secrets that it names with `!env`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from apps.agents.text.reading import Bare, Document, FromEnvironment, Path, named

# Both match a path that leaves out the entry's name.
_SECRET = re.compile(
    r"model/api_key|mtls_profiles/(key|passphrase)"
    r"|(tools|auth_profiles)/auth/(token|value|password|client_secret)"
    r"|tools/(headers|query|body_secrets)/\d+/value"
)
_FREE_JSON = re.compile(
    r"tools/((body|soap)/(header_)?template|(in|out)put_schema|parameters/\d+/(example|schema))(/|$)"
)


@dataclass(frozen=True)
class Values:
    document: Document
    environment: Mapping[str, str] | None  # None for everyone but the operator.

    def of(self, path: Path, value: Any) -> Any:
        match value:
            case dict():
                inner = {name: self.of((*path, name), item) for name, item in value.items()}
                is_pair = _shape(path).startswith(("tools/headers/", "tools/query/"))
                fetched = is_pair and isinstance(value.get("value"), FromEnvironment)
                return inner | {"secret": True} if fetched else inner
            case list():
                return [self.of((*path, str(index)), item) for index, item in enumerate(value)]
            case FromEnvironment(name):
                return self._secret(path, name)
            case Bare():
                return _typed(path, value)
        return value

    def _secret(self, path: Path, name: str) -> str:
        if self.environment is None:
            problem = "`!env` works only with `konektor apply` on the command line."
        elif not _SECRET.fullmatch(_shape(path)):
            problem = "`!env` is only for secrets, since anything else shows in pages and exports."
        elif secret := self.environment.get(name, "").strip():
            return secret
        else:
            problem = f"The environment variable {name} is not set."
        self.document.note(path, f"{named(path)}: {problem}", "env_refused")
        return ""


def _shape(path: Path) -> str:
    return "/".join(path if path[0] == "model" else (path[0], *path[2:]))


def _typed(path: Path, text: Bare) -> Any:
    """Settings convert text to their own types. Only where any JSON goes must its looks decide."""
    if _FREE_JSON.match(_shape(path)):
        return text.as_json()
    is_exact_number = path[-2:-1] == ("choices",) and repr(text.as_json()) == text
    return text.as_json() if is_exact_number and text not in ("True", "False") else str(text)
