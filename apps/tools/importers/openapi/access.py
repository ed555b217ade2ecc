"""Where an operation is served, and how it wants its caller to sign in."""

import re
from typing import Any
from urllib.parse import urljoin

from apps.tools.importers.drafts import Draft, Pair
from apps.tools.importers.openapi.schemas import Schemas, mapping, sequence, words
from konektor.services.errors import Refusal

_FLOWS = {
    "clientCredentials": "oauth2",
    "application": "oauth2",
    "authorizationCode": "oauth2_code",
    "accessCode": "oauth2_code",
}


def choose_server(draft: Draft, levels: list[dict[str, Any]], source_url: str) -> str:
    """`levels` are the operation, its path and the document: the first to name servers wins."""
    servers = next(filter(None, (sequence(level.get("servers")) for level in levels)), None)
    listed = [mapping(each) for each in servers] if servers else _swagger_servers(levels)
    server = next(
        (each for each in listed if words(each.get("url")).startswith("https:")), listed[0]
    )
    url = _with_defaults(server)
    if re.match(r"[\w-]+(\.[\w-]+)*\.[a-z]{2,}(:\d+)?(/|$)|//", url):
        url = "https://" + url.removeprefix("//")
    if "{" in url or not (source_url or "://" in url):
        path = re.sub(r"^(\S*?://[^/]*|\{[^/]*)|[{}]", "", url)
        stand_in = draft.stand_in_address("The file gives no address for the API.")
        return _resolved(stand_in, path).rstrip("/")
    url = _resolved(source_url, url or "/").rstrip("/")
    if server.get("variables"):
        draft.notes.append(f"The address {url} uses the file's defaults. Check that it is yours.")
    if others := [words(each.get("url")) for each in listed if each is not server]:
        draft.notes.append(f"The file also lists these servers: {', '.join(others[:5])}.")
    return url


def _resolved(base: str, url: str) -> str:
    try:
        return urljoin(base, url)
    except ValueError as error:
        raise Refusal("import_unusable", f"Its address {url[:120]} is not a valid URL.") from error


def _swagger_servers(levels: list[dict[str, Any]]) -> list[dict[str, Any]]:
    document = levels[-1]
    schemes = sequence(levels[0].get("schemes") or document.get("schemes"))
    scheme = "http" if "http" in schemes and "https" not in schemes else "https"
    host = words(document.get("host")).split("://")[-1].rstrip("/")
    path = "/" + words(document.get("basePath")).lstrip("/")
    return [{"url": f"{scheme}://{host}{path}" if host else path}]


def _with_defaults(server: dict[str, Any]) -> str:
    def default(match: re.Match[str]) -> str:
        value = mapping(mapping(server.get("variables")).get(match[1])).get("default")
        return str(value) if isinstance(value, str | int | float) else match[0]

    return re.sub(r"\{([^{}]*)\}", default, words(server.get("url")))


def add_security(draft: Draft, schemas: Schemas, levels: list[dict[str, Any]], server: str) -> None:
    document = levels[-1]
    declared = mapping(
        mapping(document.get("components")).get("securitySchemes")
        or document.get("securityDefinitions")
    )
    # Many files declare a scheme and never say that it applies.
    everywhere: list[Any] = [{name: []} for name in declared]
    ways = next((level["security"] for level in levels if "security" in level), everywhere)
    choices = [
        [_auth(schemas.follow(declared.get(name)), scopes, server) for name, scopes in way.items()]
        for way in map(mapping, sequence(ways))
        if way
    ]
    if not choices:
        return
    # A key is quicker to set up than an OAuth application whose owner must press Connect.
    best = min(choices, key=lambda way: ({} in way, any("authorize_url" in auth for auth in way)))
    if {} in best:
        draft.notes.append("The API asks for a way of signing in that has to be set up by hand.")
    for auth in sorted(filter(None, best), key=lambda auth: "name" in auth):
        if "auth" not in draft.settings:
            draft.settings["auth"] = auth
            draft.notes.append("The credentials are still to be entered under Authentication.")
        elif "name" in auth:
            add_secret(draft, auth["kind"], auth["name"])


def add_secret(draft: Draft, place: str, name: str) -> None:
    """For a credential that has a header or a query pair to itself."""
    auth = draft.settings.get("auth", {})
    pairs = draft.query if place == "query" else draft.headers
    taken = [pair.name for pair in pairs] + ([auth.get("name", "Authorization")] if auth else [])
    if name.lower() in map(str.lower, taken):
        return
    if auth or name == "Cookie":
        pairs.append(Pair(name, "", secret=True))
    else:
        draft.settings["auth"] = {"kind": place, "name": name}
    draft.notes.append(f"The secret {name} is still to be entered.")


def _auth(scheme: dict[str, Any], scopes: Any, server: str) -> dict[str, Any]:
    """Empty for a scheme that a tool cannot use."""
    kind, name = words(scheme.get("type")).lower(), words(scheme.get("name"))
    if kind == "http":
        kind = words(scheme.get("scheme")).lower()
    if kind in ("basic", "bearer"):
        return {"kind": kind}
    if kind == "apikey" and name:
        place = "query" if scheme.get("in") == "query" else "header"
        return {"kind": place, "name": "Cookie" if scheme.get("in") == "cookie" else name}
    if kind not in ("oauth2", "openidconnect"):
        return {}
    flows = mapping(scheme.get("flows")) or {words(scheme.get("flow")): scheme}
    for flow_name, auth_kind in _FLOWS.items():
        flow = mapping(flows.get(flow_name))
        urls = {"token_url": words(flow.get("tokenUrl"))}
        if auth_kind == "oauth2_code":
            urls["authorize_url"] = words(flow.get("authorizationUrl"))
        if all(url and "{" not in url for url in urls.values()):
            absolute = {key: _resolved(f"{server}/", url) for key, url in urls.items()}
            return {"kind": auth_kind, **absolute, "scopes": [str(s) for s in sequence(scopes)]}
    return {"kind": "bearer"}  # The token comes from a flow that staff run elsewhere.
