"""The files of `compare` and `check`, which have no paper."""

import asyncio

from labwright.contracts.steps.referee import DeliverVerdict
from labwright.contracts.steps.writer import Delivered
from labwright.contracts.verdicts import Race, evidence_in
from labwright.infra.findings import Account
from labwright.infra.verdicts import verdict_json
from labwright.infra.work import Work
from labwright.services.writer import delivery
from labwright.services.writer.evidence_plot import draw

NO_AUDIT = {
    "status": "unverified",
    "checks": [],
    "detail": "No model read the code, and no job was run again.",
}


async def deliver_verdict(work: Work, request: DeliverVerdict) -> Delivered:
    findings, code = request.findings, work.problem.code
    account = Account(work.started, findings, await work.results(evidence_in(findings)))
    files = {
        "results.json": delivery.as_json(verdict_json(account, request)),
        "audit.json": delivery.as_json(NO_AUDIT),
    }
    if isinstance(findings, Race):
        files["evidence.png"] = await asyncio.to_thread(draw, account, findings, request.reason)
        code = work.started.candidates[findings.finalist] if findings.finalist else code
    return await delivery.with_code(work, code, files, await delivery.outputs(work, findings))
