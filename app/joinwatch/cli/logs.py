"""Structured logs on standard error, for a person or as JSON."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor

from joinwatch.model.redaction import redact
from joinwatch.model.text import printable


def _plain_text(_: object, __: str, event: EventDict) -> EventDict:
    """Text from the cluster cannot forge a line or drive the terminal, and tokens stay out."""
    for key, value in event.items():
        if key == "exception":
            event[key] = "\n".join(printable(redact(line)) for line in value.splitlines())
        elif isinstance(value, str):
            # A name such as worker.abcdefghijklmnop only looks like a bootstrap token.
            event[key] = printable(str(value) if key in ("node", "request") else redact(str(value)))
    return event


def configure_logs(as_json: bool, level: str = "info") -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
        _plain_text,
    ]
    render: Processor = (
        structlog.processors.JSONRenderer()
        if as_json
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        )
    )
    structlog.configure(
        processors=[*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=shared)
    )
    # Libraries stay at warning: below it, some log the bodies of requests.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
