"""Runs an outside coding agent in the sandbox."""

from labwright.contracts import subjects
from labwright.contracts.steps.agents import AgentAsked, AgentFinished, RunAgent
from labwright.infra.errors import Mendable
from labwright.infra.work import Steps, Work
from labwright.services.scheduler import nomad
from labwright.services.scheduler.outside import session
from labwright.services.scheduler.steps import executor_for, metered


async def run_agent(work: Work, request: RunAgent) -> AgentFinished:
    """A session runs once. One that was cut off ends at its last snapshot, and the next goes on from it."""
    entries = await work.log.read(subjects.agent_requests(work.run, work.step))
    asked = [entry.event for entry in entries if isinstance(entry.event, AgentAsked)]
    if asked or (await work.allowance()).coder != request.coder:
        seconds = asked[-1].seconds if asked else 0
        return await metered(work, seconds, lambda: session.cut_off(work, request, asked))
    if not work.started.settings.sandbox:
        raise Mendable(f"{request.coder} runs only in the sandbox. Resume with --coder own.")
    if nomad.is_chosen():
        raise Mendable(f"{request.coder} cannot run on Nomad. Resume with --coder own.")
    own = work.problem.manifest.limits
    worst = own.seconds + session.limits_for(own).seconds
    return await metered(work, worst, lambda: session.hold(work, request, executor_for(work)))


STEPS: Steps = {RunAgent: run_agent}
