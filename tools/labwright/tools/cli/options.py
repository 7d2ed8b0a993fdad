"""Options that several commands share, and the kinds of their values."""

import argparse
import math
import re
from pathlib import Path


def out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="the bundle's folder (default: labwright-RUN)"
    )


def hosts(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-host",
        metavar="HOST",
        type=host,
        action="append",
        default=[],
        help="let ideas fetch weights from it, as from Hugging Face",
    )


def no_sandbox(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-sandbox", action="store_true", help="run model-written code with no isolation")


def model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="[ROLE=]MODEL",
        action="append",
        default=[],
        help="anthropic:ID, google:ID, openai:ID or relay (default: by the keys present)",
    )


def allowance(parser: argparse.ArgumentParser) -> None:
    model(parser)
    budget(parser)
    parser.add_argument(
        "--coder", metavar="AGENT", help="the coding agent: own (the default), claude-code or acp:COMMAND"
    )
    job_hours(parser)


def budget(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--budget", metavar="USD", type=amount, help="hard cap on a run's model spend (at first 25)"
    )


def job_hours(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-job-hours", metavar="H", type=amount, help="hard cap on its compute (at first 24)"
    )


def amount(text: str) -> float:
    try:
        if 0 <= (value := float(text.removeprefix("$"))) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of 0 or more")


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def address(text: str) -> tuple[str, int]:
    name, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port, such as 8080 or 0.0.0.0:8080")
    return name or "127.0.0.1", int(port)


def host(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a host's name, such as zenodo.org")
    return text.lower()


def bound(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    try:
        return name.replace("-", "_"), int(value)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=N, such as seed_ideas=5") from error
