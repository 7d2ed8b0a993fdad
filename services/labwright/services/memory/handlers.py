from labwright.infra.work import Handlers

HANDLERS = Handlers("memory", {})
