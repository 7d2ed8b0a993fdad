"""`up`, `serve` and `doctor`."""

import os
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from typing import get_args

from labwright.contracts.base import Service
from labwright.infra import embeddings, health, literature, provision
from labwright.infra.errors import BadInput
from labwright.infra.log import Log
from labwright.infra.models import choice, pacing
from labwright.infra.streams import without_credentials
from labwright.tools import preflight
from labwright.tools.cli.connection import optional_allowance, with_log
from labwright.tools.cli.output import FAILED, OK, Result, emit, say


def up(arguments: Namespace) -> Result:
    allowance = optional_allowance(arguments)
    preflight.require(allowance.models, sandbox=not arguments.no_sandbox, coder=allowance.coder)
    return _stand(arguments, get_args(Service))


def serve(arguments: Namespace) -> Result:
    return _stand(arguments, [arguments.service])


def _stand(arguments: Namespace, services: Sequence[Service]) -> Result:
    from labwright.infra.worker import Scope
    from labwright.services.conductor.intake import Policy
    from labwright.tools import hosting

    pacing.limits()  # A mistake is better said now than at a study's first call.
    for folder in arguments.allow:
        if not folder.is_dir():
            raise BadInput(f"--allow: {folder} is not a folder")
    allowed = [folder.resolve() for folder in arguments.allow]
    policy = (
        Policy(
            optional_allowance(arguments),
            allowed,
            not arguments.no_sandbox,
            literature=literature.sources(),
            hosts=tuple(arguments.allow_host),
        )
        if "conductor" in services
        else None
    )

    async def command(log: Log, url: str) -> Result:
        if os.environ.get("LABWRIGHT_NATS"):  # Whoever gave it knows its password, and this line is logged.
            url = without_credentials(url)
        if policy and not policy.allowance.models:
            say("There is no --model and no key, so this lab takes `compare` and `check`, but no study.")
        if policy:
            await provision.add_copies(log.streams)
        worker = hosting.assemble(log, Scope(), services, policy, arguments.slots)
        probes = {"/healthz": lambda: worker.is_alive, "/readyz": lambda: worker.is_ready}
        with health.serving(arguments.health, probes) if arguments.health else nullcontext() as port:
            ready = Result(
                {"nats": url, "console": None, "services": list(services), "health": port},
                f"Serving {', '.join(services)}.\nPublish ProblemSubmitted on labwright.problems at {url}",
            )
            await hosting.host_lab(worker, lambda: emit(ready, as_json=arguments.json), say)
        return Result(None)

    name = f"labwright-{services[0]}" if len(services) == 1 else "labwright"
    return with_log(command, standing=True, name=name)


def doctor(arguments: Namespace) -> Result:
    findings = preflight.examine(
        {
            **preflight.MACHINE,
            "embeddings": lambda: ", ".join(dict.fromkeys(embeddings.chosen())),
            "models": lambda: preflight.check_models(choice.choose(arguments.model)),
        }
    )
    ok = all(finding.ok for finding in findings)
    return Result(
        {"ok": ok, "checks": [asdict(finding) for finding in findings]},
        "\n".join(
            f"{'ok' if finding.ok else 'MISSING':8}{finding.name:13}{finding.detail}" for finding in findings
        ),
        OK if ok else FAILED,
    )
