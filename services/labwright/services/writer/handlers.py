"""The writer's requests."""

from labwright.contracts.steps.referee import DeliverVerdict
from labwright.contracts.steps.research import ReportResearch
from labwright.contracts.steps.writer import Deliver, DraftPaper, PlanPaper, RevisePaper
from labwright.infra.work import Handlers
from labwright.services.writer.delivery import deliver
from labwright.services.writer.research import report_research
from labwright.services.writer.verdicts import deliver_verdict
from labwright.services.writer.writing import draft, plan, revise

HANDLERS = Handlers(
    "writer",
    {
        PlanPaper: plan,
        DraftPaper: draft,
        RevisePaper: revise,
        Deliver: deliver,
        ReportResearch: report_research,
        DeliverVerdict: deliver_verdict,
    },
    slots=4,
)
