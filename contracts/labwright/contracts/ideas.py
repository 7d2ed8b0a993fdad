"""What both kinds of study test."""

from pydantic import Field

from labwright.contracts.base import Frozen


class Idea(Frozen):
    """A hypothesis, specific enough to code."""

    name: str = Field(min_length=1, max_length=40, description="A short name for tables.")
    hypothesis: str = Field(description="Which limitation it removes, and why that should move the metric.")
    mechanism: str = Field(description="The one new thing to which a gain would be credited.")
    method: str = Field(description="The algorithm, with its constants, precisely enough to code.")
    risks: str = Field(description="The likeliest reasons for it to fail.")
