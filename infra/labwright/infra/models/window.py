"""Keeps a conversation with tools inside its model's context window, and its prompt cache warm.

What is sent only grows, until it is full. Then all earlier turns become a few lines each, and it grows again
from there. The brief and the task come first and never change, so they stay cached even then.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from labwright.infra.errors import BadInput
from labwright.infra.models.conversation import Conversation, Prompt, Reply
from labwright.infra.text import clipped

VARIABLE = "LABWRIGHT_CONTEXT_TOKENS"
USUAL_TOKENS = 200_000
FEWEST_TOKENS = 4_000
CHARACTERS_PER_TOKEN = 3  # Code and numbers have fewer than prose.
REPLY_SHARE = 0.25
# Shares of what is left.
OPENING_SHARE, TURN_SHARE, NOTES_SHARE = 0.5, 0.2, 0.1
NOTE_CHARACTERS = 300
SHORTEST_BLOCK = 200
FOLDED = (
    "Your first {turns} turns no longer fit, so here is a summary. Your changes to the files are all kept; "
    "read a file again if you need it."
)
_BLOCK = re.compile(r"^(`{3,})[^\n`]*\n(.*?)\n\1$", re.MULTILINE | re.DOTALL)

Exchange = tuple[Reply, Prompt]
_learned: dict[str, int] = {}  # Only a cache: a refusal for length costs nothing.


def tokens_of(model: str) -> int:
    given = os.environ.get(VARIABLE, "").strip()
    if given and not (given.isdecimal() and int(given) >= FEWEST_TOKENS):
        raise BadInput(f"{VARIABLE} should be a whole number of {FEWEST_TOKENS} or more, not `{given}`.")
    return min(int(given or USUAL_TOKENS), _learned.get(model) or int(given or USUAL_TOKENS))


def shrink(model: str, refused: int) -> bool:
    """After a request for a window of `refused` tokens did not fit. False if there is no smaller one."""
    if refused <= FEWEST_TOKENS:
        return False
    _learned[model] = min(tokens_of(model), max(refused * 2 // 3, FEWEST_TOKENS))
    return True


def fitted(conversation: Conversation, tokens: int) -> Conversation:
    """What to send. For one window, each result continues the last, except just after a fold."""
    opening = conversation.opening
    room = int(tokens * (1 - REPLY_SHARE) * CHARACTERS_PER_TOKEN)
    schemas = len(opening.model_dump_json(exclude={"texts"}))
    instructions, *texts = _with_shorter_blocks(
        [conversation.instructions, *opening.texts], int(room * OPENING_SHARE) - schemas
    )
    fixed = schemas + sum(map(len, (instructions, *texts)))
    turn_room = int(room * TURN_SHARE)
    exchanges = [(reply, _shortened(prompt, turn_room)) for reply, prompt in conversation.exchanges]
    folded, notes, size = 0, "", fixed
    for turn, exchange in enumerate(exchanges, 1):
        if (size := size + _size(exchange)) > room:
            folded, notes = turn, _notes(exchanges[:turn], int(room * NOTES_SHARE))
            size = fixed + len(notes)
    return replace(
        conversation,
        instructions=instructions,
        opening=opening.model_copy(update={"texts": (*texts, notes) if notes else tuple(texts)}),
        exchanges=exchanges[folded:],
        folded=folded,
    )


def _with_shorter_blocks(texts: Sequence[str], room: int) -> list[str]:
    """Only quoted material is cut, such as the paper and the code, and never a rule."""
    blocks = [len(block[2]) for text in texts for block in _BLOCK.finditer(text)]
    most = max(_fair_share(blocks, room - sum(map(len, texts)) + sum(blocks)), SHORTEST_BLOCK)
    return [
        _BLOCK.sub(lambda block: block[0].replace(block[2], clipped(block[2], most)), text) for text in texts
    ]


def _shortened(prompt: Prompt, room: int) -> Prompt:
    most = _fair_share([len(text) for text in (*prompt.results, *prompt.texts)], room)
    shorter = {
        name: tuple(clipped(text, most) for text in getattr(prompt, name)) for name in ("results", "texts")
    }
    return prompt.model_copy(update=shorter)


def _fair_share(sizes: Sequence[int], room: int) -> int:
    """The length to which the longest must be cut for all to fit."""
    for done, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - done) > room:
            return room // (len(sizes) - done)
        room -= size
    return max(sizes, default=0)


def _size(exchange: Exchange) -> int:
    reply, prompt = exchange
    said = len(reply.text) + sum(len(call.model_dump_json()) for call in reply.calls)
    # Thinking comes back as input, and we never see all of its text.
    said = max(said, reply.tokens.output * CHARACTERS_PER_TOKEN)
    return said + sum(map(len, (*prompt.results, *prompt.texts)))


def _notes(exchanges: Sequence[Exchange], room: int) -> str:
    """The last turn's results stay whole, since the model has not seen them yet."""

    def note(turn: int, most: int | None) -> str:
        reply, prompt = exchanges[turn - 1]
        lines = [f"Turn {turn}. {clipped(reply.text, NOTE_CHARACTERS)}".rstrip()]
        for call, result in zip(reply.calls, prompt.results, strict=True):
            shown = clipped(result, most or len(result))
            lines.append(f"{call.name} {clipped(call.arguments, NOTE_CHARACTERS)} gave:\n{shown}")
        return "\n".join([*lines, *(clipped(text, most or len(text)) for text in prompt.texts)])

    last = len(exchanges)
    earlier = "\n".join(note(turn, NOTE_CHARACTERS) for turn in range(1, last))
    return "\n\n".join((FOLDED.format(turns=last), clipped(earlier, room), note(last, None)))
