"""`review` and `audit`: the reviewer and the auditor, on anyone's paper or bundle."""

import asyncio
import secrets
from argparse import Namespace
from typing import Any

from labwright.contracts import subjects
from labwright.contracts.settings import Allowance, Settings
from labwright.infra import literature, problems
from labwright.infra.log import Log
from labwright.services.conductor.intake import first_event
from labwright.tools import audit as auditing
from labwright.tools import bundle, preflight
from labwright.tools.bundle import Tampered
from labwright.tools.cli.connection import allowance_from, optional_allowance
from labwright.tools.cli.launching import launch
from labwright.tools.cli.output import FAILED, Result, say
from labwright.tools.cli.submissions import new_name
from labwright.tools.replay import replay


def review(arguments: Namespace) -> Result:
    paper = problems.read_paper(arguments.paper)
    library = problems.read_library(arguments.library) if arguments.library else None
    allowance = allowance_from(arguments)
    preflight.require(allowance.models, sandbox=False)
    name = new_name("review")

    async def begin(log: Log) -> bool:
        files = {
            "paper": await log.artifacts.put(paper),
            "library": library and await log.artifacts.put(library),
        }
        settings = Settings(literature=literature.sources())
        return await _begin(log, name, allowance, task="review", problem=None, settings=settings, **files)

    return launch(name, "review", begin, arguments.out)


def audit(arguments: Namespace) -> Result:
    allowance = optional_allowance(arguments)
    try:
        entries = replay(arguments.bundle, arguments.seal).entries
    except Tampered as error:
        return Result(
            {"ok": False, "audit": "failed", "error": str(error)}, f"Replay failed: {error}", FAILED
        )
    original, claimed = asyncio.run(
        auditing.claims_of(
            arguments.bundle, entries, everything=arguments.all, with_models=bool(allowance.models)
        )
    )
    say(
        "Replay passed."
        + ("" if allowance.models else " With no model, the checks that need one stay unverified.")
    )
    preflight.require(allowance.models, sandbox=not arguments.no_sandbox)
    name = new_name("audit")

    async def begin(log: Log) -> bool:
        texts = (each.model_dump_json().encode() for each in (original, claimed))
        await bundle.copy_named(texts, auditing.artifacts_in(arguments.bundle), log.artifacts)
        changed = {"sandbox": not arguments.no_sandbox, "literature": literature.sources()}
        return await _begin(
            log,
            name,
            allowance,
            task="audit",
            problem=original.problem,
            secret=original.secret,
            settings=original.settings.model_copy(update=changed),
            audited=await log.artifacts.put(claimed.model_dump_json()),
        )

    return launch(name, "audit", begin, arguments.out)


async def _begin(log: Log, name: str, allowance: Allowance, **fields: Any) -> bool:
    fields.setdefault("secret", secrets.token_hex(16))
    started = first_event(run=name, host="command", allowance=allowance, **fields)
    return await log.once(subjects.started(name), started)
