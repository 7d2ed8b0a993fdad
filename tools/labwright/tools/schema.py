"""The files that derive from the code. `make schema` writes them, and a test fails when one drifts."""

import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from labwright.contracts import subjects
from labwright.contracts.base import Answer, Request
from labwright.contracts.codec import EVENT_TYPES, event_adapter
from labwright.infra.permissions import server_configuration

EVENTS = "events.schema.json"
RUN, SERVICE, STEP = "{run}", "{service}", "{step}"
# The events that are neither a step's request nor its answer.
CHANNELS = {
    "problems": (subjects.PROBLEMS, "ProblemSubmitted"),
    "started": (subjects.started(RUN), "RunStarted"),
    "rejected": (subjects.rejected(RUN), "ProblemRejected"),
    "finished": (subjects.finished(RUN), "RunFinished"),
    "control": (subjects.control(RUN, "{publisher}"), "RunPaused RunResumed RunCancelled"),
    "guidance": (subjects.guidance(RUN), "GuidanceGiven"),
    "approval": (f"labwright.runs.{RUN}.user.approval", "DraftApproved"),
    "notes": (subjects.note(RUN, STEP), "StageBegan Decided Audited"),
    "ledgers": (subjects.ledger(RUN, "{account}"), "LedgerUpdated"),
    "calls": (subjects.call(RUN, SERVICE, STEP), "ModelCalled"),
    "relayRequests": (subjects.relay_request(RUN, SERVICE, STEP), "RelayAsked"),
    "relayReplies": (subjects.relay_reply(RUN, STEP), "RelayReplied"),
    "agentRequests": (subjects.agent_requests(RUN, STEP), "AgentAsked"),
    "agentResponses": (subjects.agent_response(RUN, STEP), "AgentAnswered AgentDismissed"),
    "recalls": (subjects.recalled(RUN, SERVICE, STEP), "LessonsRecalled"),
    "learned": (subjects.learned("{project}", "{lesson}"), "LessonLearned"),
    "forgotten": (subjects.forgotten("{project}", "{lesson}"), "LessonForgotten"),
    "heldout": (subjects.heldout("{split}", RUN), "OpenHeldout"),
    "poison": (subjects.poison(SERVICE), "MessagePoisoned"),
    "deleted": (subjects.deleted(RUN), "RunDeleted"),
}


def channels() -> dict[str, tuple[str, list[str]]]:
    found = {name: (address, events.split()) for name, (address, events) in CHANNELS.items()}
    for request in (each for each in EVENT_TYPES if issubclass(each, Request)):
        service = request.service
        (answer,) = request.__bases__[0].__pydantic_generic_metadata__["args"]  # type: ignore[attr-defined]
        assert issubclass(answer, Answer)
        asked = found.setdefault(
            f"{service}Requests", (subjects.request(RUN, "{publisher}", service, STEP), [])
        )
        answered = found.setdefault(
            f"{service}Answers", (subjects.answer(RUN, service, STEP), ["StepFailed"])
        )
        asked[1].append(request.__name__)
        answered[1].extend({answer.__name__} - {*answered[1]})
    return found


def async_api() -> dict[str, Any]:
    def parameters(address: str) -> dict[str, dict[str, str]]:
        step = {"description": "A path that may hold dots, so it is one or more of a subject's tokens."}
        return {name: step if name == "step" else {} for name in re.findall(r"\{(\w+)\}", address)}

    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "labwright",
            "version": version("labwright"),
            "description": "Every event of a lab. All are kept in the JetStream stream LABWRIGHT.",
        },
        "defaultContentType": "application/json",
        "channels": {
            name: {
                "address": address,
                "parameters": parameters(address),
                "messages": {event: {"$ref": f"#/components/messages/{event}"} for event in events},
            }
            for name, (address, events) in channels().items()
        },
        "operations": {
            name: {
                "action": "receive" if name == "problems" or ".user." in address else "send",
                "channel": {"$ref": f"#/channels/{name}"},
            }
            for name, (address, _) in channels().items()
        },
        "components": {
            "messages": {
                event.__name__: {
                    "name": event.__name__,
                    "summary": " ".join((event.__doc__ or "").split()),
                    "payload": {"$ref": f"{EVENTS}#/$defs/{event.__name__}"},
                }
                for event in EVENT_TYPES
            }
        },
    }


def derived() -> dict[str, str]:
    documents = {f"docs/{EVENTS}": event_adapter().json_schema(), "docs/asyncapi.json": async_api()}
    files = {path: json.dumps(each, indent=1, ensure_ascii=False) + "\n" for path, each in documents.items()}
    return files | {"helm/labwright/files/users.conf": server_configuration()}


if __name__ == "__main__":
    for name, text in derived().items():
        Path(name).write_text(text, encoding="utf-8")
