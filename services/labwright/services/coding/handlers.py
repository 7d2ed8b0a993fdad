from labwright.contracts.steps.coding import (
    CodeAblation,
    CodeRebuttal,
    CodeWritten,
    EngineerIdea,
    ImplementIdea,
    ScaleUp,
    VariantWritten,
)
from labwright.contracts.study import Method
from labwright.infra.work import Handlers, Work
from labwright.services.coding import drafting
from labwright.services.coding.agent import Report, Revision, write_code


async def implement_idea(work: Work, request: ImplementIdea) -> CodeWritten:
    code, report = await write_code(work, "subset_coder", Report, request.environment, work.problem.code)
    return CodeWritten(method=Method(idea=request.idea, code=code, notes=report.notes))


async def scale_up(work: Work, request: ScaleUp) -> CodeWritten:
    method = request.method
    code, report = await write_code(work, "full_coder", Report, request.environment, method.code, "full")
    return CodeWritten(method=Method(idea=method.idea, code=code, notes=f"{method.notes}\n\n{report.notes}"))


async def engineer_idea(work: Work, request: EngineerIdea) -> CodeWritten:
    idea, start = request.method.idea, request.method.code
    code, report = await write_code(
        work, "engineer", Revision, request.environment, start, request.evidence.split
    )
    revised = {"mechanism": report.mechanism or idea.mechanism, "method": report.method or idea.method}
    if request.may_rename and report.name.strip():
        revised["name"] = report.name.strip()
    return CodeWritten(method=Method(idea=idea.model_copy(update=revised), code=code, notes=report.notes))


async def code_ablation(work: Work, request: CodeAblation) -> VariantWritten:
    code, report = await write_code(work, "ablation_coder", Report, request.environment, request.method.code)
    return VariantWritten(code=code, notes=report.notes)


async def code_rebuttal(work: Work, request: CodeRebuttal) -> VariantWritten:
    start = request.method.code if request.task.start_from == "method" else work.problem.code
    code, report = await write_code(work, "rebuttal_coder", Report, request.environment, start)
    return VariantWritten(code=code, notes=report.notes)


HANDLERS = Handlers(
    "coding",
    {
        ImplementIdea: implement_idea,
        ScaleUp: scale_up,
        EngineerIdea: engineer_idea,
        CodeAblation: code_ablation,
        CodeRebuttal: code_rebuttal,
        **drafting.STEPS,
    },
)
