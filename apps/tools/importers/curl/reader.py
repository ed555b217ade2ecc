"""A tool for each pasted cURL command, which sends what the command would have sent."""

import re
from functools import partial
from urllib.parse import unquote, unquote_plus

from apps.tools.importers.curl.bodies import add_body
from apps.tools.importers.curl.credentials import Credentials
from apps.tools.importers.curl.options import Request, read_request
from apps.tools.importers.curl.shell import Command, split_commands
from apps.tools.importers.curl.values import Values
from apps.tools.importers.drafts import Draft, Pair
from apps.tools.importers.names import as_title, is_idempotency_header
from apps.tools.importers.offers import Offers
from apps.tools.importers.results import Imported
from konektor.services.errors import Refusal
from konektor.services.executor.cutting import shorten
from konektor.services.executor.urls import split_url
from konektor.services.limits import Limits

MOST_COMMANDS = 200

_VERBS = {
    "GET": "Get", "HEAD": "Check", "POST": "Post", "PUT": "Update", "PATCH": "Update",
    "DELETE": "Delete",
}  # fmt: skip
_PATH_VARIABLE = re.compile(
    r"(\{\{[^{}/]+\}\}|\$?\{[^{}/]+\}|<[^<>/]+>|(?<![^/]):[A-Za-z_]\w*|\$[A-Za-z_]\w*)"
)
_IDENTIFIER = re.compile(
    r"(?!v\d|\d+\.\d|\d{4}-\d\d(-\d\d)?$)(\d+|(?=.{4})[\w-]*\d[\w-]*)", re.ASCII
)
_CONNECTION_HEADERS = re.compile(
    r"host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|proxy-.*"
)
_BROWSER_HEADERS = re.compile(
    r"sec-.*|accept-(encoding|language)|user-agent|origin|referer|authority|priority|pragma|dnt"
    r"|cache-control|upgrade-insecure-requests|x-requested-with|postman-token|if-(none-match|modified-since)"
)


def read_curl(text: str, limits: Limits) -> Imported:
    commands = split_commands(text, MOST_COMMANDS)
    offers = Offers()
    for number, command in enumerate(commands, 1):
        try:
            request = read_request(command)
        except Refusal as refusal:
            if len(commands) == 1:
                raise
            offers.skip(f"Command {number}", refusal.detail)
            continue
        operation = shorten(f"{request.method} {split_url(request.url)[1] or '/'}", 200)
        offers.add(operation, partial(_draft, command, request, limits))
    return offers.imported


def _draft(command: Command, request: Request, limits: Limits) -> Draft:
    draft = Draft({"method": request.method}, notes=request.notes)
    values = Values(draft, command.variables)
    credentials = Credentials(draft, values)
    origin, path, query = split_url(request.url)
    login = _add_origin(draft, values, origin)
    headers = _merged(request.headers)
    if (login := request.user or login) and not request.header("authorization"):
        credentials.take_login(login)
    # The first credential becomes the authentication, and Authorization has the best claim.
    headers.sort(key=lambda header: header[0].lower() != "authorization")
    headers = [header for header in headers if not credentials.take_header(*header)]
    _add_path(draft, values, path or "/")
    _add_query(draft, values, credentials, "&".join([query, *request.query]))
    add_body(draft, values, request)
    _add_headers(draft, values, headers, limits)
    _keep_within(draft, limits)
    _describe(draft, request.method, path, limits)
    return draft


def _add_origin(draft: Draft, values: Values, origin: str) -> str:
    """Returns the login that the address held."""
    scheme, _, authority = origin.rpartition("://")
    login, _, host = authority.rpartition("@")
    if not host or re.search(r"[{}<>$%]", host):
        why = f"The command does not spell out its host ({host or 'none'})."
        draft.url.append(draft.stand_in_address(why))
    else:
        draft.url.append(f"{scheme.lower() or 'http'}://{host}")
    return login if values.has_variable(login) else unquote(login)


def _add_path(draft: Draft, values: Values, path: str) -> None:
    """A marked part is the agent's. What only looks like an id stays fixed until staff say so."""
    parent = ""
    for segment in path.split("/")[1:]:
        draft.url.append("/")
        stem, dot, extension = segment.partition(".")
        if _IDENTIFIER.fullmatch(stem) and (extension.isalpha() or not dot):
            name = f"{parent.removesuffix('s')}_id"
            draft.url += [values.slot("path", (name,), stem, "fixed"), dot + extension]
            continue
        parent = segment
        for index, part in enumerate(_PATH_VARIABLE.split(segment)):
            is_variable = index % 2 and (part[0] != "$" or values.has_variable(part))
            draft.url.append(values.slot("path", (part,), part) if is_variable else part)


def _add_query(draft: Draft, values: Values, credentials: Credentials, query: str) -> None:
    runs: list[tuple[str, list[str]]] = []
    for pair in filter(None, query.split("&")):
        encoded_name, equals, encoded = pair.partition("=")
        name, value = unquote_plus(encoded_name), unquote_plus(encoded)
        if "\ufffd" in name + value or not name.strip():  # Decoding it would alter it.
            draft.url += ["&" if "?" in draft.url else "?", pair]
        elif not equals:
            runs.append((name, []))
        elif credentials.take_query(name, encoded):
            continue
        elif runs and runs[-1][0] == name and runs[-1][1]:
            runs[-1][1].append(value)
        else:
            runs.append((name, [value]))
    for name, texts in runs:
        draft.query.append(Pair(name, values.text("query", name, texts) if texts else None))


def _merged(headers: list[tuple[str, str]]) -> list[tuple[str, str]]:
    found: dict[str, tuple[str, dict[str, None]]] = {}
    for name, value in headers:
        found.setdefault(name.lower(), (name, {}))[1][value] = None
    return [
        (name, ("; " if key == "cookie" else ", ").join(texts))
        for key, (name, texts) in found.items()
    ]


def _add_headers(
    draft: Draft, values: Values, headers: list[tuple[str, str]], limits: Limits
) -> None:
    for name, value in headers:
        if is_idempotency_header(name):
            draft.settings["idempotency_header"] = name
            draft.notes.append(
                f"{name} gets a new key for each call. With the example's key, the API would take "
                "every call for a repeat of the first."
            )
        elif name.lower() != "content-type":
            draft.headers.append(Pair(name, values.slot("header", (name,), value, "fixed")))
        elif "body" not in draft.settings:
            draft.headers.append(Pair(name, value))
    draft.needless_headers = _needless([pair.name for pair in draft.headers], limits)


def _needless(names: list[str], limits: Limits) -> list[str]:
    """A browser's own headers may matter to the API, so they stay while there is room."""
    needless = [name for name in names if _CONNECTION_HEADERS.fullmatch(name.lower())]
    if len(names) - len(needless) > limits.headers:
        needless += [name for name in names if _BROWSER_HEADERS.fullmatch(name.lower())]
    return needless


def _keep_within(draft: Draft, limits: Limits) -> None:
    asked = [slot for slot in draft.slots if slot.filled_by == "agent"]
    for slot in sorted(asked, key=lambda slot: len(slot.path))[limits.parameters :]:
        slot.filled_by = "fixed"
    if len(asked) > limits.parameters:
        draft.notes.append(
            f"The command has {len(asked)} values and a tool may have {limits.parameters} "
            "parameters, so the rest are fixed: every call sends the example's. Check them."
        )


def _describe(draft: Draft, method: str, path: str, limits: Limits) -> None:
    steps = (step.partition(".")[0] for step in path.split("/"))
    nouns = [step for step in steps if re.fullmatch(r"(?!api$)[A-Za-z_-]+", step)]
    title = draft.settings.get("name") or " ".join([_VERBS.get(method, method), *nouns[-2:]])
    draft.settings["name"] = as_title(title)
    draft.settings["description"] = shorten(f"{as_title(title)}.", limits.description_characters)
