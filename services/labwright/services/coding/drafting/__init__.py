"""Turns a repository with no manifest into a problem."""

from labwright.contracts.steps.drafting import DraftProblem
from labwright.infra.work import Steps
from labwright.services.coding.drafting.agent import draft_problem

STEPS: Steps = {DraftProblem: draft_problem}
