"""`init`: a problem's folder from a repository, by the baseline coding agent or from one command."""

import asyncio
import tempfile
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from labwright.infra import problems
from labwright.infra.errors import BadInput
from labwright.infra.repositories import METHOD, Value, lay_out
from labwright.services.conductor import sources
from labwright.tools import preflight
from labwright.tools.cli import drafts, submissions
from labwright.tools.cli.connection import allowance_from, optional_allowance
from labwright.tools.cli.launching import start
from labwright.tools.cli.output import OK, Result, say

WITHOUT_MODEL = ("run", "metric", "direction")


def init(arguments: Namespace) -> Result:
    repository = Path(arguments.problem)
    source = submissions.source_from(arguments.problem, bare=True)
    if sources.stays(source) and not repository.is_dir():
        raise BadInput(f"{repository} is not a folder, an archive or a git URL")
    out = (arguments.out or drafts.beside(repository, f"{sources.name_of(source)}-problem")).resolve()
    drafts.check_target(out, repository)
    if any(getattr(arguments, name) is not None for name in (*WITHOUT_MODEL, "pattern", "setup")):
        return _without_model(arguments, source, out)
    if not optional_allowance(arguments).models:
        raise BadInput(
            "drafting a problem needs a model: set ANTHROPIC_API_KEY, GEMINI_API_KEY or OPENAI_API_KEY, or "
            "pass --model. Or describe it yourself: --run COMMAND --metric NAME --direction min|max"
        )
    submission = submissions.submission_from(arguments, source, task="init", goal=arguments.goal)
    return start(submission, submissions.policy_from(arguments, allowance_from(arguments)), out)


def _without_model(arguments: Namespace, source: str, out: Path) -> Result:
    if missing := [f"--{name}" for name in WITHOUT_MODEL if getattr(arguments, name) is None]:
        raise BadInput(f"without a model, `init` also needs {' and '.join(missing)}")
    commands = {"run": arguments.run, "setup": arguments.setup}
    metric = {"name": arguments.metric, "direction": arguments.direction, "pattern": arguments.pattern}
    direction = problems.manifest_from({"commands": commands, "metric": metric}).metric.direction
    tables: dict[str, dict[str, Value]] = {
        "": {"title": sources.name_of(source), "goal": arguments.goal or ""},
        "commands": commands,
        "metric": metric | {"direction": direction},
    }
    given = submissions.submission_from(arguments, source, task="check")
    policy = submissions.policy_from(arguments)
    preflight.require({}, sandbox=policy.sandbox)

    async def write() -> tuple[str, ...]:
        paper = given.paper and await sources.paper_text(given.paper, None, policy.allowed)
        data = await sources.mounts(given.data, policy.allowed)
        out.parent.mkdir(parents=True, exist_ok=True)
        async with sources.opened(source, None, policy.allowed, "source") as repository:
            with tempfile.TemporaryDirectory(dir=out.parent, prefix=".labwright-") as scratch:
                remarks = lay_out(repository, Path(scratch, "problem"), METHOD, paper, data, tables)
                Path(scratch, "problem").replace(out)
        return remarks

    for remark in asyncio.run(write()):
        say(remark)
    say(f"Wrote {out / problems.MANIFEST}. Its metric is self-reported, as no harness scores it.")
    checked = given.model_copy(update={"source": str(out), "paper": None, "data": {}})
    result = start(checked, policy, None, shown=out)
    if result.status != OK:
        say(f"Mend {out / problems.MANIFEST} or the code beside it; `labwright check` tries again.")
    return replace(result, data=(result.data or {}) | {"problem": str(out)})
