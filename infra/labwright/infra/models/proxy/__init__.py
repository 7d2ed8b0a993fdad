"""Passes an outside agent's requests to its model, on the terms that hold for our own calls."""

from labwright.infra.models.proxy.forwarding import Response, forward, settle

__all__ = ["Response", "forward", "settle"]
