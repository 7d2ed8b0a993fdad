from labwright.contracts.steps.memory import DistilLessons
from labwright.infra.work import Handlers
from labwright.services.memory.distilling import distil_lessons

HANDLERS = Handlers("memory", {DistilLessons: distil_lessons})
