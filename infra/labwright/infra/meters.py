"""Metrics. They cost nothing unless they are exported."""

from functools import cache

from opentelemetry import metrics

UNITS = {"cost": "{USD}", "tokens": "{token}"}
SECONDS = (0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 900, 3600, 4 * 3600, 24 * 3600)
_meter = metrics.get_meter("labwright")


def count(name: str, amount: float, /, **labels: str) -> None:
    _counter(name).add(amount, labels)


def record(name: str, seconds: float, /, **labels: str) -> None:
    _histogram(name).record(seconds, labels)


def level(name: str, value: float, /, **labels: str) -> None:
    _gauge(name).set(value, labels)


@cache
def _counter(name: str) -> metrics.Counter:
    return _meter.create_counter(name, UNITS.get(name.rpartition(".")[2], ""))


@cache
def _histogram(name: str) -> metrics.Histogram:
    return _meter.create_histogram(name, "s", explicit_bucket_boundaries_advisory=SECONDS)


@cache
def _gauge(name: str) -> metrics._Gauge:
    return _meter.create_gauge(name)
