"""What curl would send for the words of a command."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote_plus

from apps.tools.importers.curl.shell import Command
from konektor.services.errors import Refusal

_SHORT = {
    "A": "user-agent", "b": "cookie", "d": "data", "e": "referer", "E": "cert", "F": "form",
    "g": "globoff", "G": "get", "H": "header", "I": "head", "k": "insecure", "K": "config",
    "r": "range", "T": "upload-file", "u": "user", "x": "proxy", "X": "request",
}  # fmt: skip
_SHORT_WITH_VALUE = frozenset("AbcCdDeEFHKmoPQrtTuUwxXyYz")
_LONG_WITH_VALUE = re.compile(
    r"data(-\w+)?|json|form(-string)?|header|request(-target)?|url(-query)?|user(-agent)?"
    r"|cookie(-jar)?|referer|range|oauth2-bearer|aws-sigv4|upload-file|config|variable"
    r"|output(-dir)?|write-out|dump-header|stderr|trace(-ascii)?|continue-at|time-cond|etag-\w+"
    r"|max-(time|redirs|filesize)|\w+-timeout|keepalive-time|retry(-delay|-max-time)?"
    r"|limit-rate|rate|speed-\w+|(cert|key)(-type)?|pass|cacert|capath|crlfile|pinnedpubkey"
    r"|(tls13-)?ciphers|curves|tls-max|(pre|no)?proxy(-user|-header|-cacert|-cert|-key)?"
    r"|socks(4a?|5|5-hostname)|resolve|connect-to|interface|local-port|dns-servers|doh-url"
    r"|(abstract-)?unix-socket|netrc-file|proto(-default|-redir)?|alt-svc|hsts"
)
_AS_HEADER = {
    "user-agent": "User-Agent: {}",
    "referer": "Referer: {}",
    "range": "Range: bytes={}",
    "oauth2-bearer": "Authorization: Bearer {}",
}
_NOTES = {
    "cert": "The command uses a client certificate. Add it as an mTLS profile, and choose it here.",
    "insecure": "The command skips the certificate check. Konektor always makes it.",
    "proxy": "The command's proxy is not used.",
    "netrc": "The command takes its login from a file. Enter it under Authentication.",
}
_UNSUPPORTED = ("digest", "ntlm", "negotiate", "aws-sigv4", "unix-socket")
_QUOTED_FIELD = re.compile(r'"((?>[^"\\]|\\.)*+)"\s*(?:;.*)?', re.DOTALL)
_FIELD_SETTINGS = re.compile(r";\s*(?:type|filename|headers|encoder)=.*", re.DOTALL)


@dataclass
class Request:
    method: str = ""
    url: str = ""
    query: list[str] = field(default_factory=list)  # Beside the URL's own; already encoded.
    headers: list[tuple[str, str]] = field(default_factory=list)
    data: str | None = None
    form: list[tuple[str, str]] = field(default_factory=list)
    user: str | None = None
    notes: list[str] = field(default_factory=list)

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")


def read_request(command: Command) -> Request:
    options = list(_options(command.words))
    given = {name for name, _ in options}
    request = Request(url=_only_url(options), data=_data(options, command))
    for name, value in options:
        _apply(request, name, value, command)
    if "json" in given:
        missing = [name for name in ("Content-Type", "Accept") if not request.header(name.lower())]
        request.headers += [(name, "application/json") for name in missing]
    if "globoff" not in given:
        request.url = re.sub(r"\\([\[\]{}])", r"\1", request.url)
    if "get" in given and request.data is not None:
        request.query.append(request.data)
        request.data = None
    if request.data and request.form:
        raise _refusal("The command has both --data and --form. Keep one of them.")
    has_body = request.data is not None or request.form
    request.method = request.method or (
        "HEAD" if "head" in given else "POST" if has_body else "GET"
    )
    return request


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for typed in remaining:
        # Word processors turn hyphens into dashes.
        word = re.sub(r"^[–—](?=[a-z-]{3})", "--", typed)
        word = re.sub(r"^[–—]", "-", word)
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            if _LONG_WITH_VALUE.fullmatch(name) and not equals:
                value = _value_for(word, remaining)
            yield name, value
        elif word.startswith("-"):
            for index, letter in enumerate(word[1:], 2):
                if letter in _SHORT_WITH_VALUE:
                    yield _SHORT.get(letter, letter), word[index:] or _value_for(word, remaining)
                    break
                yield _SHORT.get(letter, letter), ""
        elif word.strip():
            yield "url", word


def _value_for(option: str, remaining: Iterator[str]) -> str:
    if (value := next(remaining, None)) is None:
        raise _refusal(f"The command ends at {option}, whose value is missing. Paste all of it.")
    return value


def _only_url(options: list[tuple[str, str]]) -> str:
    urls = [value.strip() for name, value in options if name == "url"]
    if not urls:
        raise _refusal("The command has no address. Paste all of it, with its https://… part.")
    if len(urls) > 1:
        raise _refusal(
            f"The command has {len(urls)} words that curl would take for addresses. Keep one "
            "address, and put quotes around any value that holds a space."
        )
    return urls[0]


def _apply(request: Request, name: str, value: str, command: Command) -> None:
    if name in _AS_HEADER:
        name, value = "header", _AS_HEADER[name].format(value.removesuffix(";auto"))
    match name:
        case "request":
            request.method = value.strip().upper()
        case "user":
            request.user = value
        case "header":
            request.headers += _header(_unless_file(value, command))
        case "cookie" if "=" in value:
            request.headers.append(("Cookie", value.strip()))
        case "cookie" if value:
            request.notes.append("The command takes cookies from a file, which was not read.")
        case "url-query":
            request.query.append(value[1:] if value[:1] == "+" else _encoded(value, command))
        case "form" | "form-string":
            key, _, text = value.partition("=")
            request.form.append((key, _form_value(text) if name == "form" else text))
        case "upload-file" | "config":
            raise _reads_a_file(value)
        case _ if name in _UNSUPPORTED:
            raise _refusal(f"A tool cannot use --{name}. Ask the API's owner for a key or a token.")
        case _ if name in _NOTES:
            request.notes.append(_NOTES[name])


def _header(line: str) -> list[tuple[str, str]]:
    name, colon, value = (part.strip() for part in line.partition(":"))
    if not colon:  # `Name;` sends an empty header, and `Name:` sends none.
        return [(name[:-1], "")] if name.endswith(";") else []
    return [(name, value)] if name and value else []


def _data(options: list[tuple[str, str]], command: Command) -> str | None:
    pieces: list[str] = []
    for name, value in options:
        if name == "data-urlencode":
            value = _encoded(value, command)
        elif name in ("data", "data-ascii", "data-binary", "json"):
            value = _unless_file(value, command)
        elif name != "data-raw":
            continue
        pieces.append(f"&{value}" if pieces and name != "json" else value)
    return "".join(pieces) if pieces else None


def _encoded(value: str, command: Command) -> str:
    name, equals, text = value.partition("=")
    if not equals:
        name, at, path = value.partition("@")
        name, text = (name, _unless_file(at + path, command)) if at else ("", value)
    return f"{name}={quote_plus(text)}" if name else quote_plus(text)


def _form_value(text: str) -> str:
    if text.startswith(("@", "<")):
        raise _reads_a_file(text[1:])
    if quoted := _QUOTED_FIELD.fullmatch(text):
        return re.sub(r'\\([\\"])', r"\1", quoted[1])
    return _FIELD_SETTINGS.sub("", text).strip()


def _unless_file(value: str, command: Command) -> str:
    if value == "@-" and command.standard_input is not None:
        return command.standard_input
    if value.startswith("@"):
        raise _reads_a_file(value[1:])
    return value


def _reads_a_file(path: str) -> Refusal:
    return _refusal(
        f"The command reads the file “{path[:80]}”, and Konektor reads no files. "
        "Put the file's text in its place, or leave that part out."
    )


def _refusal(detail: str) -> Refusal:
    return Refusal("import_unreadable", detail)
