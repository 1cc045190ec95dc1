"""The selectors: LAST, global DAS, local DAS, silver, semi-supervised, labelled and oracle.

All but LAST choose an attention head from arrays over (dialogues, layers, heads), and name it by its index along the
last two axes, as (row, head). A row is a layer's number only where the arrays hold every layer.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from jaxdisc.metrics.links import percent

_DRAWS_AT_ONCE = 64  # few enough to stay in cache


class DasTable(Protocol):
    """All that a selector without labels reads of a sweep."""

    @property
    def das(self) -> np.ndarray: ...

    @property
    def layers(self) -> tuple[int, ...]: ...


# Each maps a sweep to a (layer, head), or to arrays of them with one for each dialogue.
LABEL_FREE: dict[str, Callable[[DasTable], tuple[Any, Any]]] = {
    "global": lambda table: with_layer_numbers(global_head(table.das), table.layers),
    "local": lambda table: with_layer_numbers(local_heads(table.das), table.layers),
}


def last_parents(units: np.ndarray) -> np.ndarray:
    """LAST, which chooses no head: each unit's parent is the unit before it.

    Args:
        units: (dialogues,), the number of units in each.

    Returns:
        The parents of all dialogues' units, end to end, with -1 for a dialogue's first.

    >>> last_parents(np.array([3, 2])).tolist()
    [-1, 0, 1, -1, 0]
    """
    starts = np.cumsum(units) - units
    return np.arange(units.sum()) - np.repeat(starts, units) - 1


def global_head(das: np.ndarray) -> tuple[int, int]:
    """The global selector: the head of highest DAS, summed over the dialogues. Ties go to the first.

    Args:
        das: (dialogues, layers, heads).

    Returns:
        The head's (row, head).

    >>> global_head(np.array([[[0.5, 0.4]], [[0.1, 0.3]]]))
    (0, 1)
    """
    summed = das.sum(0)
    row, head = best_head(summed, summed)
    return int(row), int(head)


def local_heads(das: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The local selector: each dialogue's own head of highest DAS. Ties go to the first.

    Args:
        das: (dialogues, layers, heads).

    Returns:
        The rows and the heads, each (dialogues,).

    >>> local_heads(np.array([[[0.5, 0.4]], [[0.1, 0.3]]]))
    (array([0, 0]), array([0, 1]))
    """
    return best_head(das, das)


def silver_head(agreement: np.ndarray, das: np.ndarray) -> tuple[int, int]:
    """The silver selector: `labelled_head`, by agreement with a parser in place of F1. The paper has no such selector.

    Args:
        agreement: (layers, heads), as `silver.py` measures it.
        das: (dialogues, layers, heads). A tie goes to the higher sum.

    Returns:
        The head's (row, head).
    """
    return labelled_head(agreement, das)


def semi_supervised_heads(
    correct: np.ndarray, predicted: np.ndarray, gold: np.ndarray, das: np.ndarray, size: int, runs: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The semi-supervised selector: the head of best micro-F1 on a few labelled dialogues, drawn without replacement.

    Args:
        correct: (dialogues, layers, heads), the correct links in each labelled dialogue.
        predicted: Its predicted links, in the same shape.
        gold: (dialogues,), its gold links.
        das: (dialogues, layers, heads). A tie in F1 goes to the higher DAS on the drawn dialogues.
        size: The dialogues in a draw.
        runs: The number of draws.
        seed: With `size`, it fixes the draws.

    Returns:
        The rows and the heads, each (runs,).
    """
    dialogues, layers, heads = das.shape
    correct, predicted, das = (x.reshape(dialogues, -1).astype(np.float64) for x in (correct, predicted, das))
    scored = predicted + gold[:, None]
    alike = (scored == scored[:, :1]).all()  # unless trees have gaps, F1 ranks as the correct links do

    rng = np.random.default_rng([seed, size])
    chosen = []
    for done in range(0, runs, _DRAWS_AT_ONCE):
        order = rng.random((min(_DRAWS_AT_ONCE, runs - done), dialogues))
        drawn = (order <= np.sort(order)[:, size - 1, None]).astype(np.float64)
        merit = drawn @ correct if alike else percent(drawn @ correct, drawn @ scored)
        chosen.append(best_head(merit.reshape(-1, layers, heads), (drawn @ das).reshape(-1, layers, heads)))
    rows, columns = np.concatenate(chosen, axis=1)
    return rows, columns


def labelled_head(f1: np.ndarray, das: np.ndarray) -> tuple[int, int]:
    """The head of best micro-F1 on all the labelled dialogues. The paper has no such selector.

    Args:
        f1: (layers, heads), on the labelled dialogues.
        das: (dialogues, layers, heads), of the same. A tie in F1 goes to the higher sum.

    Returns:
        The head's (row, head).
    """
    row, head = best_head(f1, das.sum(0))
    return int(row), int(head)


def oracle_head(f1: np.ndarray, das: np.ndarray) -> tuple[int, int]:
    """The oracle: `labelled_head`, given the very dialogues that are scored. It is a ceiling, not a method."""
    return labelled_head(f1, das)


def best_head(values: np.ndarray, das: np.ndarray) -> tuple[Any, Any]:
    """The (row, head) where `values` peak. Ties go to the higher DAS, then to the lower index. NaN never wins.

    Both arguments are (..., layers, heads), and both results (...).
    """
    *batch, layers, heads = values.shape
    values = values.reshape(*batch, layers * heads)
    peak = np.fmax.reduce(values, axis=-1, keepdims=True)
    contenders = np.where(values == peak, das.reshape(values.shape), -np.inf)
    return np.divmod(contenders.argmax(-1), heads)


def with_layer_numbers(choice: tuple[Any, Any], layers: Sequence[int]) -> tuple[Any, Any]:
    """A (row, head), or arrays of them, as (layer, head). `layers` has each row's number."""
    row, head = choice
    if np.ndim(row):
        return np.array(layers)[row], head
    return layers[row], int(head)
