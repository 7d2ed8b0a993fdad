from labwright.infra.work import Handlers
from labwright.services.scheduler import agents, cores, steps

HANDLERS = Handlers("scheduler", {**steps.STEPS, **agents.STEPS}, slots=cores.jobs_in_hand())
