from labwright.infra.work import Handlers
from labwright.services.scheduler import agents, cores, nomad, steps

HANDLERS = Handlers(
    "scheduler",
    {**steps.STEPS, **agents.STEPS},
    slots=nomad.SLOTS if nomad.is_chosen() else cores.jobs_in_hand(),
    chores=[nomad.reap] if nomad.is_chosen() else [],
)
