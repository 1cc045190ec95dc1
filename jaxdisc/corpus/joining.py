"""Several exports of one channel as one log."""

from collections.abc import Iterable

from jaxdisc.corpus.times import day_of
from jaxdisc_storage import Unit


def is_dated(units: Iterable[Unit]) -> bool:
    return day_of(next((unit.at for unit in units if unit.at is not None), None)) is not None
