"""Pass rates and timings of the importers on a folder of real files.

    python -m tests.benchmarks --corpus FOLDER

The folder holds `curl.jsonl` (commands, with the request that curl sent), `openapi/` and `wsdl/`.
Requests are built and compared, never sent.
"""

import base64
import email
import json
import time
from urllib.parse import parse_qsl, unquote, urlsplit

from apps.tools.importers import read_import
from konektor.services.errors import Refusal
from konektor.services.executor.scrubbing import MASK
from konektor.services.limits import Limits
from tests.tools.importers.previews import preview


def run(folder):
    if (folder / "curl.jsonl").exists():
        report_curl([json.loads(line) for line in (folder / "curl.jsonl").open(encoding="utf-8")])
    for kind in ("openapi", "wsdl"):
        files = sorted(path for path in folder.glob(f"{kind}/*") if path.name != "index.json")
        counts = [report_document(kind, path) for path in files]
        built, total = sum(count[0] for count in counts), sum(count[1] for count in counts)
        print(f"{kind}: {built} of {total} operations ({built / max(total, 1):.1%})\n")


def report_curl(cases):
    passed, started = 0, time.process_time()
    for case in cases:
        try:
            problems = list(differences(case))
        except Refusal as refusal:
            problems = [refusal.detail]
        passed += not problems
        for problem in problems:
            print(f"  {case['id']}: {problem}")
    each = (time.process_time() - started) / len(cases) * 1000
    print(f"curl: {passed} of {len(cases)} preview as sent, {each:.1f} ms CPU each\n")


def differences(case):
    imported = read_import("curl", case["command"], Limits())
    yield from (skipped.reason for skipped in imported.skipped)
    for candidate in imported.candidates:
        tool = candidate.tool
        shown = with_secrets(preview(tool), tool)
        sent = dict(case["headers"])
        if case["basic"]:
            sent.setdefault("authorization", basic(":".join(case["basic"])))
        pairs = [("method", shown["method"], case["method"])]
        pairs.append(("url", url_parts(shown["url"]), url_parts(case["url"])))
        pairs.append(("body", *bodies(shown, case)))
        extra = shown["headers"].keys() - sent.keys() - {"content-type"}
        pairs.append(("extra headers", extra, set()))
        for name, value in sent.items():
            is_to_be_entered = shown["headers"].get(name) == "" and "{{" in value
            pairs.append((name, shown["headers"].get(name), "" if is_to_be_entered else value))
        yield from (
            f"{what}: {got!r} != {wanted!r}" for what, got, wanted in pairs if got != wanted
        )


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def with_secrets(shown, tool):
    """The preview with its masks replaced by what the tool holds."""
    auth = tool["auth"]
    secrets = {pair["name"].lower(): pair["value"] for pair in tool["headers"] if pair["secret"]}
    login = f"{auth['username'] or auth['token']}:{auth['password']}"
    secrets |= {
        "bearer": {"authorization": f"Bearer {auth['token']}"},
        "basic": {"authorization": basic(login)},
        "header": {auth["name"].lower(): auth["value"]},
    }.get(auth["kind"], {})
    url = shown["url"]
    for pair in [auth, *tool["query"]]:
        url = url.replace(f"{pair['name']}={MASK}", f"{pair['name']}={pair['value']}")
    headers = {name.lower(): value for name, value in shown["headers"].items()}
    return shown | {"url": url, "headers": headers | secrets}


def url_parts(url):
    parts = urlsplit(url)
    query = sorted(parse_qsl(parts.query, keep_blank_values=True), key=lambda pair: pair[0])
    return parts.scheme, parts.netloc, unquote(parts.path), query


def bodies(shown, case):
    """Both bodies, as their receiver would read them."""
    got, wanted = shown["body"] or "", case["body"] or ""
    content_type = shown["headers"].get("content-type", "")
    if got == wanted:
        return got, wanted
    if "form" in case:
        message = email.message_from_string(f"Content-Type: {content_type}\n\n{got}")
        parts = message.get_payload()
        names = [part.get_param("name", header="content-disposition") for part in parts]
        return [[n, part.get_payload()] for n, part in zip(names, parts, strict=True)], case["form"]
    if "json" in content_type:
        return json.loads(got), json.loads(wanted)
    if "urlencoded" in content_type:
        return parse_qsl(got, keep_blank_values=True), parse_qsl(wanted, keep_blank_values=True)
    return got, wanted


def report_document(kind, path):
    text = path.read_text(encoding="utf-8")
    started = time.process_time()
    try:
        imported = read_import(kind, text, Limits())
    except Refusal as refusal:
        print(f"  {path.name}: refused: {refusal.detail}")
        return 0, 1
    tools = {candidate.operation: candidate.tool for candidate in imported.candidates}
    seconds = time.process_time() - started
    problems = [(skipped.operation, skipped.reason) for skipped in imported.skipped]
    for operation, tool in tools.items():
        try:
            preview(tool)
        except Refusal as refusal:
            problems.append((operation, f"cannot be built: {refusal.detail}"))
    total = len(tools) + len(imported.skipped)
    built = total - len(problems)
    print(f"  {path.name}: {built} of {total}, {len(text) / 1e6:.2f} MB in {seconds:.2f} s CPU")
    for operation, reason in problems:
        print(f"      {operation}: {reason}")
    return built, total
