"""Where an import's text comes from: given as it is, or fetched through the guarded client."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from time import monotonic

import httpx

from apps.tools.importers import too_large
from apps.workspaces.runtime.asgi import IMPORT_BYTES
from apps.workspaces.runtime.database import aside
from apps.workspaces.runtime.process import egress, network
from konektor.services.errors import Refusal
from konektor.services.net.client import Answer, NetError
from konektor.services.net.egress import AddressRefused, origin_of

FETCH_SECONDS = 30
MOST_REDIRECTS = 3
MOST_DOCUMENTS = 30


@dataclass(frozen=True, repr=False)
class Source:
    format: str
    text: str
    url: str = ""
    documents: Mapping[str, str] = field(default_factory=dict)  # Those that a WSDL names.

    def missing_documents(self) -> list[str]:
        if self.format != "wsdl":
            return []
        from apps.tools.importers.wsdl import wanted_documents

        return wanted_documents(self.text, self.url, self.documents)

    def with_documents(self, more: Mapping[str, str]) -> "Source":
        if len(self.documents) + len(more) > MOST_DOCUMENTS:
            raise _too_many_documents()
        return replace(self, documents={**self.documents, **more})

    def with_files(self, files: Mapping[str, str]) -> "Source":
        """Finds the documents that it names among `files`, by their file names."""
        names = {place: place.rpartition("/")[2] for place in self.missing_documents()}
        found = {place: files[name] for place, name in names.items() if name in files}
        return self.with_documents(found).with_files(files) if found else self


async def fetch_source(format: str, url: str) -> Source:
    """With a WSDL come the documents that it names on its own site, and no others."""
    fetcher = _Fetcher(monotonic() + FETCH_SECONDS)
    try:
        address, text = await fetcher.get(url if "://" in url else f"https://{url}")
        source, home = Source(format, text, address), origin_of(address)
        while wanted := await aside(_missing_from_its_site, source):
            if len(wanted) > MOST_DOCUMENTS:
                raise _too_many_documents()
            source = source.with_documents({at: (await fetcher.get(at, home))[1] for at in wanted})
    except (NetError, Refusal) as error:
        raise Refusal(error.code, error.detail, field="url") from None
    return source


@dataclass
class _Fetcher:
    """One deadline and one size limit for all the files of an import."""

    deadline: float
    room: int = IMPORT_BYTES

    async def get(self, address: str, home: str | None = None) -> tuple[str, str]:
        """The final address, and its text."""
        url = egress.check(address)
        for _ in range(MOST_REDIRECTS + 1):
            seconds = max(self.deadline - monotonic(), 0.001)
            answer = await network.send("GET", str(url), seconds=seconds, max_bytes=self.room)
            if not (300 <= answer.status < 400 and "location" in answer.headers):
                return str(url), self._text_of(answer)
            url = _redirected(url, answer.headers["location"], home)
        detail = "This address redirects too many times. Use the final address of the file."
        raise Refusal("too_many_redirects", detail)

    def _text_of(self, answer: Answer) -> str:
        if answer.status != 200:
            raise Refusal(
                "http_status",
                f"The address answered with status {answer.status}. If the file needs a sign-in, "
                "download it yourself and upload it here.",
            )
        if answer.too_large:
            raise too_large()
        self.room -= len(answer.body)
        declared = [pair for pair in answer.headers.raw if pair[0].lower() == b"content-type"]
        return httpx.Response(200, headers=declared, content=answer.body).text


def _redirected(url: httpx.URL, location: str, home: str | None) -> httpx.URL:
    try:
        target = egress.check(url.join(location))
    except (httpx.InvalidURL, ValueError):
        raise AddressRefused("it redirects to something that is not a URL") from None
    if egress.is_listed(target) and not egress.is_listed(url):
        raise AddressRefused("it redirects from a public site into your own network")
    if home not in (None, origin_of(target)):
        raise AddressRefused("a file that the WSDL names redirects to another site")
    return target


def _missing_from_its_site(source: Source) -> list[str]:
    return [place for place in source.missing_documents() if is_same_origin(place, source.url)]


def is_same_origin(url: str, other: str) -> bool:
    try:
        return origin_of(url) == origin_of(other)
    except AddressRefused:
        return False


def _too_many_documents() -> Refusal:
    detail = f"A WSDL can name {MOST_DOCUMENTS} other files. Use the service's single-file WSDL."
    return Refusal("import_too_large", detail)
