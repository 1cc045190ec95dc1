"""Thread measures, as in Kummerfeld et al. 2019: how well predicted threads match gold ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxdisc.corpus.links import connected_parts
from jaxdisc.metrics.arrays import Gold, Links
from jaxdisc.metrics.links import micro_f1
from jaxdisc_storage import Dialogue


@dataclass(frozen=True)
class ThreadScores:
    """In percent, and higher is better."""

    one_to_one: float  # the share of units kept by the best one-to-one matching of threads
    vi: float  # 1 − variation of information / log₂(units)
    adjusted_rand: float
    exact_f1: float  # of the threads that are found exactly, leaving out those of one unit


def thread_scores(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> ThreadScores:
    """Score predicted threads against gold ones, over all dialogues together.

    A thread is a connected part of the links, taken as undirected. In a partly labelled dialogue, only the links of
    labelled dependents count, on both sides. They may join units through an unlabelled parent, but only labelled units
    are scored.

    Args:
        guesses: Predicted dialogues.
        answers: The same dialogues in the same order, with gold links.

    Returns:
        The four measures. All are 0 where no unit is labelled, and `exact_f1` where no thread has two units.
    """
    gold = Gold(answers)
    return scores_of_threads(threads_of(gold.links_of(guesses), gold), threads_of(gold.links, gold))


def scores_of_threads(predicted: np.ndarray, gold: np.ndarray) -> ThreadScores:
    """Of two results of `threads_of`."""
    if not len(gold):
        return ThreadScores(0.0, 0.0, 0.0, 0.0)

    # The cells of the contingency table that are not empty: there are no more of them than units.
    predicted_sizes = np.bincount(predicted)
    gold_sizes = np.bincount(gold)
    cells, shared = np.unique(predicted * len(gold_sizes) + gold, return_counts=True)
    rows, columns = np.divmod(cells, len(gold_sizes))

    exact = (shared > 1) & (shared == predicted_sizes[rows]) & (shared == gold_sizes[columns])
    variation = shared @ np.log2(predicted_sizes[rows] * gold_sizes[columns] / shared**2) / len(gold)
    return ThreadScores(
        one_to_one=100 * _best_matching(rows, columns, shared) / len(gold),
        vi=100 * float(1 - variation / np.log2(max(len(gold), 2))),
        adjusted_rand=100 * _adjusted_rand(shared, predicted_sizes, gold_sizes),
        exact_f1=float(micro_f1(exact.sum(), (predicted_sizes > 1).sum(), (gold_sizes > 1).sum())),
    )


def threads_of(links: Links, gold: Gold) -> np.ndarray:
    """The thread of each labelled unit of all the dialogues, numbered from 0 with no gaps."""
    within = links.pair >= 0
    pairs = zip(links.parent[within].tolist(), links.dependent[within].tolist(), strict=True)
    parts = np.array(connected_parts(len(gold.labelled), pairs), np.int64)
    return np.unique(parts[gold.labelled], return_inverse=True)[1]


def _best_matching(rows: np.ndarray, columns: np.ndarray, shared: np.ndarray) -> int:
    """The most units that a one-to-one matching of the table's rows and columns keeps.

    Threads overlap few others, so the table is nearly a forest. A thread that overlaps only one other is settled at
    once: its cell's units are counted, and taken off the other thread's remaining cells, which would displace it.
    Only the cycles that are left need a general solver.
    """
    cells: list[dict[int, int]] = [{} for _ in range(rows.max() + columns.max() + 2)]  # rows, then columns
    for row, column, units in zip(rows.tolist(), (columns + rows.max() + 1).tolist(), shared.tolist(), strict=True):
        cells[row][column] = cells[column][row] = units

    kept = 0
    taken = [0] * len(cells)  # off each of a thread's cells
    leaves = [thread for thread, others in enumerate(cells) if len(others) == 1]
    for leaf in leaves:
        if cells[leaf]:
            other, units = cells[leaf].popitem()
            del cells[other][leaf]
            gain = max(units - taken[leaf] - taken[other], 0)
            kept += gain
            taken[other] += gain
            if len(cells[other]) == 1:
                leaves.append(other)

    rest = [
        (row, column, gain)
        for row in range(rows.max() + 1)
        for column, units in cells[row].items()
        if (gain := units - taken[row] - taken[column]) > 0
    ]
    return kept + (_heaviest_matching(*np.array(rest).T) if rest else 0)


def _heaviest_matching(rows: np.ndarray, columns: np.ndarray, gains: np.ndarray) -> int:
    """By SciPy's sparse solver, on a few connected parts at a time: its time grows with the square of a table."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

    overlaps = csr_array((gains, (rows, columns)), shape=(columns.max() + 1,) * 2)
    parts = connected_components(overlaps, directed=False)[1][rows]
    order = parts.argsort(kind="stable")
    cuts = np.unique(parts[order].searchsorted(parts[order][::1_000]))[1:]

    total = 0
    for group in np.split(order, cuts):
        group_rows = np.unique(rows[group], return_inverse=True)[1]
        group_columns = np.unique(columns[group], return_inverse=True)[1]
        # The solver matches every row and takes 0 for no cell: each row gets a column of its own, and each cell 1 more.
        spare = np.arange(group_rows.max() + 1)
        places = np.append(group_rows, spare), np.append(group_columns, spare + group_columns.max() + 1)
        values = np.append(gains[group] + 1.0, np.ones(len(spare)))
        table = csr_array((values, tuple(axis.astype(np.int32) for axis in places)))
        total += int(table[min_weight_full_bipartite_matching(table, maximize=True)].sum()) - len(spare)
    return total


def _adjusted_rand(shared: np.ndarray, predicted_sizes: np.ndarray, gold_sizes: np.ndarray) -> float:
    """In Python's integers: the products of pair counts pass 64 bits on a long log."""
    both, predicted, gold = (int(sizes @ (sizes - 1)) // 2 for sizes in (shared, predicted_sizes, gold_sizes))
    units = int(shared.sum())
    pairs = units * (units - 1) // 2
    above_chance = 2 * (both * pairs - predicted * gold)
    best_above_chance = (predicted + gold) * pairs - 2 * predicted * gold
    return above_chance / best_above_chance if best_above_chance else 1.0
