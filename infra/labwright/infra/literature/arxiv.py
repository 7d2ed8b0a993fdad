"""A paper's text, by its arXiv id."""

import re

import httpx2

from labwright.infra.errors import BadInput
from labwright.infra.literature.files import MAX_DOCUMENT_BYTES
from labwright.infra.literature.searching import sources
from labwright.infra.literature.services import ARXIV

SECONDS = 60
_ID = re.compile(
    r"(?:arxiv: ?|(?:https?://)?(?:www\.)?arxiv\.org/(?:abs|pdf)/)?"
    r"((?:\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(?:v\d+)?)(?:\.pdf)?/?",
    re.IGNORECASE,
)


def id_in(text: str) -> str | None:
    found = _ID.fullmatch(text.strip())
    return found[1] if found else None


async def download(number: str) -> bytes:
    """The PDF, which every paper has, and whose tables are as its readers saw them."""
    instead = "Download the paper, and give its file"
    if ARXIV.name not in sources():
        raise BadInput(f"LABWRIGHT_LITERATURE rules out arXiv. {instead}")
    data = bytearray()
    try:
        async with (
            httpx2.AsyncClient(timeout=SECONDS, follow_redirects=True, headers=ARXIV.headers) as client,
            client.stream("GET", f"{ARXIV.url}/pdf/{number}") as response,
        ):
            if response.status_code == 404:
                raise BadInput(f"arXiv has no paper {number}")
            if response.is_error:
                raise BadInput(f"arXiv answered HTTP {response.status_code}. {instead}")
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > MAX_DOCUMENT_BYTES:
                    raise BadInput(f"arXiv's file is past the limit of {MAX_DOCUMENT_BYTES >> 20} MB")
    except httpx2.HTTPError as error:
        raise BadInput(f"arXiv cannot be reached ({error or type(error).__name__}). {instead}") from error
    if not data.startswith(b"%PDF-"):
        raise BadInput(f"arXiv sent a page in place of the PDF. {instead}")
    return bytes(data)
