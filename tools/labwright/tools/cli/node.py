"""`node`: what Nomad runs for each batch of jobs."""

import asyncio
import os
import re
from argparse import Namespace

from labwright.infra import telemetry
from labwright.infra.errors import BadInput, Mendable
from labwright.infra.streams import TransportError
from labwright.services.scheduler.nomad.node import serve
from labwright.tools.cli.output import Result


def node(arguments: Namespace) -> Result:
    settings = arguments.folder / "node.env"
    try:
        text = re.sub(r"(?m)[ \t]#.*", "", settings.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise BadInput(f"{settings}: save it as UTF-8") from error
    for number, line in enumerate(text.splitlines(), 1):
        name, equals, value = (part.strip() for part in line.removeprefix("export ").partition("="))
        if name and not name.startswith("#"):
            if not equals:
                raise BadInput(f"{settings}: line {number} is not NAME=VALUE")
            os.environ[name] = value.strip("\"'")
    if not (url := os.environ.get("LABWRIGHT_NATS")):
        raise BadInput(f"{settings}: LABWRIGHT_NATS is required")
    os.environ.update(
        XDG_CACHE_HOME=str(arguments.folder / "cache"), LABWRIGHT_HOME=str(arguments.folder / "home")
    )
    telemetry.configure(verbose=False, name="labwright-node")
    try:
        asyncio.run(serve(url, arguments.run, arguments.batch))
    except asyncio.CancelledError as error:
        raise Mendable("stopped by a signal") from error
    except TransportError as error:
        raise Mendable(f"NATS failed ({error})") from error
    return Result(None)
