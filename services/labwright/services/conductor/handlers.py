from functools import partial

from labwright.contracts import subjects
from labwright.contracts.lifecycle import GuidanceGiven, InboxRead, ReadInbox
from labwright.contracts.steps.drafting import ApprovalFound, AwaitApproval, DraftApproved, approval_subject
from labwright.contracts.steps.research import PassStop, StopPassed
from labwright.infra.errors import Interrupted, Mendable
from labwright.infra.work import Handlers, Work
from labwright.infra.worker import Worker
from labwright.services.conductor import intake
from labwright.services.conductor.driver import Driver


async def read_inbox(work: Work, request: ReadInbox) -> InboxRead:
    events = (entry.event for entry in await work.log.read(subjects.guidance(work.run)))
    return InboxRead(guidance=tuple(event.text for event in events if isinstance(event, GuidanceGiven)))


async def await_approval(work: Work, _: AwaitApproval) -> ApprovalFound:
    given = await work.log.last(approval_subject(work.run))
    if not (work.started.approved or (given and isinstance(given.event, DraftApproved))):
        raise Interrupted  # The step is offered again, and holds no slot meanwhile.
    return ApprovalFound()


async def pass_stop(work: Work, request: PassStop) -> StopPassed:
    if (await work.allowance()).until == request.stop:
        raise Mendable(f"it stops after the {request.stop}, as was asked")
    return StopPassed()


HANDLERS = Handlers("conductor", {ReadInbox: read_inbox, AwaitApproval: await_approval, PassStop: pass_stop})


def conduct(worker: Worker, policy: intake.Policy | None) -> None:
    """Has the worker drive its runs and, given a policy, take submissions."""
    driver = Driver(worker.log, worker.scope)
    worker.consume("conductor", "driver", subjects.everything(worker.scope.run or "*"), 64, driver.take)
    worker.chores.append(driver.sweep)
    if policy:
        worker.consume(
            "conductor", "intake", subjects.PROBLEMS, 4, partial(intake.receive, worker.log, policy)
        )
