import subprocess
import sys
from pathlib import Path
from typing import get_args

from labwright.contracts.base import Service
from labwright.contracts.codec import EVENT_TYPES, decode, event_adapter
from labwright.contracts.jobs import seed_for
from labwright.tools import schema
from labwright.tools.cli import parser

ROOT = Path(__file__).parents[2]


def test_the_derived_files_are_current():
    for name, text in schema.derived().items():
        assert (ROOT / name).read_text() == text, "run `make schema`"


def test_the_asyncapi_document_has_a_channel_and_a_schema_for_every_event():
    carried = {name for channel in schema.async_api()["channels"].values() for name in channel["messages"]}
    assert carried == {event.__name__ for event in EVENT_TYPES}
    assert carried <= event_adapter().json_schema()["$defs"].keys()


def test_contracts_need_pydantic_only():
    script = "import sys, labwright.contracts.codec; print(*{name.split('.')[0] for name in sys.modules})"
    imported = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert {"nats", "scipy", "structlog", "pydantic_ai"}.isdisjoint(imported.split())


def test_a_stray_message_is_kept_as_unreadable():
    assert "text: is required" in decode(b'{"type": "GuidanceGiven"}').reason


def test_seeds_differ_by_secret_reader_split_case_and_index():
    base = ("secret", "run", "full", "wine", 0)
    others = ("other", "harness", "heldout", "iris", 1)
    seeds = {seed_for(*base), *(seed_for(*base[:n], others[n], *base[n + 1 :]) for n in range(5))}
    assert len(seeds) == 6
    assert all(0 <= seed < 2**31 for seed in seeds)


def test_the_command_line_can_serve_every_service():
    assert get_args(Service) == parser.SERVICES
