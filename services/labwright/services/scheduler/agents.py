"""Runs an outside coding agent in the sandbox."""

from labwright.infra.work import Steps

STEPS: Steps = {}
