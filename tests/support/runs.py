"""Runs and steps made by hand, for tests of one service."""

import secrets

from labwright.contracts import subjects
from labwright.contracts.lifecycle import FORMAT, ReadInbox, RunStarted
from labwright.contracts.problem import Manifest, Problem
from labwright.contracts.settings import ROLES, Allowance, Settings
from labwright.infra import snapshots
from labwright.infra.work import Work

MINIMAL = {"commands": {"run": "true"}, "metric": {"name": "error", "direction": "min"}}


async def start_run(
    log,
    *,
    manifest=MINIMAL,
    code=None,
    harness=None,
    settings=None,
    model="relay",
    host="command",
    **allowance,
):
    """Publishes a RunStarted. `code` and `harness` map paths to text."""

    async def snapshot(files):
        return await snapshots.from_files(
            log.artifacts, {path: text.encode() for path, text in files.items()}
        )

    problem = Problem(
        manifest=Manifest.model_validate(manifest),
        code=await snapshot(code or {}),
        harness=await snapshot(harness) if harness else None,
        rivals={},
        paper=None,
        references=None,
    )
    started = RunStarted(
        run="test-" + secrets.token_hex(4),
        format=FORMAT,
        protocol=1,
        release="test",
        host=host,
        secret="not-secret",
        problem=problem,
        settings=settings or Settings(),
        allowance=Allowance(models=dict.fromkeys(ROLES, model), **allowance),
    )
    await log.once(subjects.started(started.run), started)
    return started


def work_on(log, started, request=None, step="step"):
    request = request or ReadInbox()
    return Work(log, request.service, started, step, request)
