"""The two log formats. Both give the id of the request that a line comes from."""

import json
import logging
from datetime import UTC, datetime

from apps.workspaces.runtime.trail import Facts, trail


class PlainFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        details = "".join(f" {name}={json.dumps(fact)}" for name, fact in _facts(record).items())
        when = self.formatTime(record)
        return f"{when} {record.levelname} {record.name}: {record.message}{details}"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
        } | _facts(record)
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def _facts(record: logging.LogRecord) -> Facts:
    request_id = trail.get().request_id
    facts: Facts = getattr(record, "facts", {})
    return facts | {"request_id": request_id} if request_id else facts
