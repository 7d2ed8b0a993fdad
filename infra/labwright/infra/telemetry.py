"""Structured diagnostics on stderr. The event log is the record; these lines help an operator."""

import logging
import sys

import structlog

from labwright.infra import tracing


def configure(*, verbose: bool, name: str = "labwright") -> None:
    """Readable on a terminal, and JSON lines elsewhere."""
    if tracing.is_exported():
        from labwright.infra import exporting

        exporting.start(name)
    logging.getLogger("asyncio").setLevel(logging.ERROR)  # It warns whenever a TLS connection of NATS closes.
    renderer: list[structlog.typing.Processor] = (
        [structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)]
        if sys.stderr.isatty()
        else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            *renderer,
            _without_secrets,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO if verbose else logging.WARNING),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


def _without_secrets(_: object, __: str, line: object) -> str:
    from labwright.infra.models.providers import without_keys

    return without_keys(str(line))
