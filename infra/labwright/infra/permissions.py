"""A NATS user for each service, which may publish only what is its own."""

import json
from typing import get_args

from labwright.contracts import subjects
from labwright.contracts.base import Service
from labwright.infra import control, provision
from labwright.infra.provision import ARTIFACTS, LITERATURE, LOG, PACKS, SHARED, UPLOADS, objects

API = "$JS.API"
INBOX = "_INBOX.>"
LAB = control.worker_name(None)
SEARCHERS = ("ideation", "audit")
USERS = (*get_args(Service), "node", "submitter", "operator")
STORING = (f"$O.{ARTIFACTS}.>", f"$O.{PACKS}.>")


def password_variable(user: str) -> str:
    return f"NATS_PASSWORD_{user.upper()}"


def of_user(user: str) -> dict[str, list[str]]:
    if user == "operator":
        return {"publish": [">"], "subscribe": [">"]}
    loading = [_get(objects(bucket)) for bucket in (ARTIFACTS, PACKS, UPLOADS)] + [_get(SHARED)]
    if user == "node":
        own = [subjects.shared("outcome", ">"), subjects.output("*", ">")]
        return {"publish": [*loading, *STORING, *own], "subscribe": ["_INBOX.node.>"]}
    nameless_consumer = [f"{API}.CONSUMER.CREATE.{LOG}", f"$JS.FC.{LOG}.>"]
    publish = [*loading, _get(LOG), f"{API}.STREAM.INFO.*", *nameless_consumer, subjects.presence("*")]
    subscribe = [INBOX, subjects.everything("*")]
    if user == "submitter":
        publish += [subjects.PROBLEMS, f"$O.{UPLOADS}.>"]
        return {"publish": publish, "subscribe": [*subscribe, subjects.output("*", ">")]}
    publish += [*(f"{API}.STREAM.CREATE.{config.name}" for config in provision.wanted()), *STORING, INBOX]
    publish += _serving(user)
    subscribe.append(subjects.presence(LAB))
    if user == "conductor":
        publish += [*_consuming("driver"), *_consuming("intake"), f"{API}.STREAM.UPDATE.*"]
    elif user == "scheduler":
        publish += [subjects.shared("order", ">"), subjects.shared("claim", ">"), subjects.output("*", ">")]
        publish.append(subjects.ledger("*", "job_seconds"))
        subscribe.append(subjects.shared("outcome", ">"))
    else:
        publish += [subjects.ledger("*", "dollars"), subjects.shared("rate", "*"), subjects.queries(LAB)]
    if user in SEARCHERS:
        publish += [f"$KV.{LITERATURE}.>", _get(f"KV_{LITERATURE}")]
    if user == "audit":
        publish.append(subjects.heldout("*", "*"))
    if user == "ideation":  # It also distils lessons, so that no study waits for a memory that is down.
        publish += [*_serving("memory"), subjects.learned("*", "*")]
    if user == "memory":
        publish.append(subjects.learned("*", "*"))
        subscribe.append(subjects.queries(LAB))
    return {"publish": publish, "subscribe": subscribe}


def server_configuration() -> str:
    """The server takes each password from its environment."""
    lines = ["# `make schema` writes this file.", "authorization {", "  users: ["]
    for user in USERS:
        lines += [f"    {{ user: {user}, password: ${password_variable(user)}, permissions: {{"]
        for action, allowed in of_user(user).items():
            lines += [f"      {action}: [", *(f"        {json.dumps(each)}" for each in allowed), "      ]"]
        lines.append("    } }")
    return "\n".join([*lines, "  ]", "}", ""])


def _get(stream: str) -> str:
    return f"{API}.STREAM.MSG.GET.{stream}"


def _serving(service: str) -> list[str]:
    own = [f"labwright.runs.*.{service}.>", subjects.shared("lease", service, ">"), subjects.poison(service)]
    return [*own, *_consuming(service)]


def _consuming(name: str) -> list[str]:
    consumer = f"{LOG}.{LAB}_{name}"
    calls = (f"{API}.CONSUMER.{call}.{consumer}" for call in ("DURABLE.CREATE", "INFO", "MSG.NEXT"))
    return [*calls, f"$JS.ACK.{consumer}.>"]
