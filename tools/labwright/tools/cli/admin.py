"""`backup`, `restore`, `import`, `delete` and `poison`."""

from argparse import Namespace

from labwright.contracts import subjects
from labwright.contracts.operations import MessagePoisoned
from labwright.infra.errors import BadInput
from labwright.infra.log import Log
from labwright.tools import archives, deleting
from labwright.tools.cli.connection import starts, state_of, summary_of, with_log
from labwright.tools.cli.output import Result


def backup(arguments: Namespace) -> Result:
    async def command(log: Log, _: str) -> Result:
        count, folder = await archives.back_up(log, arguments.folder), arguments.folder.resolve()
        return Result(
            {"backup": str(folder), "events": count}, f"{count:,} events and their artifacts are in {folder}."
        )

    return with_log(command)


def restore(arguments: Namespace) -> Result:
    async def command(log: Log, _: str) -> Result:
        count = await archives.restore(log, arguments.folder)
        return Result({"events": count}, f"{count:,} events were restored. Open runs go on from there.")

    return with_log(command)


def import_bundle(arguments: Namespace) -> Result:
    async def command(log: Log, _: str) -> Result:
        run = await archives.import_bundle(log, arguments.bundle, arguments.seal)
        return Result({"run": run}, f"It replays, and is now the run {run}.")

    return with_log(command)


def delete(arguments: Namespace) -> Result:
    async def command(log: Log, _: str) -> Result:
        summary = await summary_of(log, arguments.run)
        run = summary.run
        if not summary.finished:
            raise BadInput(f"run {run} has not finished; `labwright cancel {run}` ends it")
        if busy := [each.run for each in await starts(log) if await state_of(log, each) == "running"]:
            raise BadInput(
                f"pause {', '.join(busy)} first: a run at work may use artifacts that it has not named"
            )
        if not arguments.yes:
            raise BadInput(f"this cannot be undone. `labwright export {run}` keeps a copy; then add --yes")
        count = await deleting.delete(log, run)
        return Result({"run": run, "artifacts": count}, f"Run {run} is gone, with {count:,} artifacts.")

    return with_log(command)


def poison(_: Namespace) -> Result:
    async def command(log: Log, _: str) -> Result:
        rows = [
            {"time": entry.time, "service": entry.subject.rpartition(".")[2]}
            | entry.event.model_dump(exclude={"type"})
            for entry in await log.read(subjects.poison("*"))
            if isinstance(entry.event, MessagePoisoned)
        ]
        lines = (f"{row['time']}  {row['service']}  {row['subject']}\n    {row['reason']}" for row in rows)
        return Result({"messages": rows}, "\n".join(lines) or "No service has given up on a message.")

    return with_log(command)
