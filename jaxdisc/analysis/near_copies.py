"""Dialogues that are nearly the same, and how their labels disagree."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import combinations, combinations_with_replacement
from math import comb
from random import Random

from jaxdisc.corpus.links import connected_parts
from jaxdisc_storage import Dialogue

MOST_DIFFERENT = 2  # utterances
MOST_PAIRS = 5_000  # of a small cluster, that are compared
Texts = tuple[str, ...]
Utterance = tuple[str, int]  # a text, and which of its repeats in the dialogue


def texts_of(dialogue: Dialogue) -> Texts:
    """Without speakers, letter case and spacing, which copies often change."""
    return tuple(" ".join(unicodedata.normalize("NFC", unit.text).casefold().split()) for unit in dialogue.units)


def find_clusters(dialogues: Sequence[Dialogue]) -> list[list[Dialogue]]:
    """The groups of two or more that near-copies join, in corpus order."""
    numbers: dict[Texts, int] = {}
    kinds = [numbers.setdefault(texts_of(dialogue), len(numbers)) for dialogue in dialogues]
    homes = {kind: group[0] for group in _components(len(numbers), _near_pairs(list(numbers))) for kind in group}
    clusters = defaultdict(list)
    for dialogue, kind in zip(dialogues, kinds, strict=True):
        clusters[homes[kind]].append(dialogue)
    return [cluster for cluster in clusters.values() if len(cluster) > 1]


def _near_pairs(texts: Sequence[Texts]) -> Iterator[tuple[int, int]]:
    """Enough pairs to join all near-copies. Each has at most two utterances that the other lacks, and more in both."""
    bags = [{(text, k) for text, times in Counter(item).items() for k in range(times)} for item in texts]
    spare = [min(MOST_DIFFERENT, (len(bag) - 1) // 2) for bag in bags]
    random = Random(0)
    for group in _candidates(bags, spare):
        # Near-copies become equal when each leaves out some utterances. A sum of random marks stands for what is left.
        frequency = Counter(item for number in group for item in bags[number])
        marks = {item: random.getrandbits(96) for item, count in frequency.items() if 1 < count < len(group)}
        first_with: dict[int, int] = {}
        for number in group:
            own = [marks[item] for item in bags[number] if item in marks]
            whole = sum(own)
            unshared = sum(frequency[item] == 1 for item in bags[number])
            for size in range(spare[number] - unshared + 1):
                for left_out in combinations(own, size):
                    if (other := first_with.setdefault(whole - sum(left_out), number)) != number:
                        yield number, other


def _candidates(bags: Sequence[set[Utterance]], spare: Sequence[int]) -> list[list[int]]:
    """Groups that no pair of near-copies crosses: its rarest common utterance is among the rarest few of each."""
    frequency = Counter(item for bag in bags for item in bag)
    holders: dict[Utterance, int] = {}
    pairs = []
    for number, bag in enumerate(bags):
        for item in sorted(bag, key=lambda item: (frequency[item], item))[: spare[number] + 1]:
            pairs.append((number, holders.setdefault(item, number)))
    return [group for group in _components(len(bags), pairs) if len(group) > 1]


def _components(count: int, pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    groups = defaultdict(list)
    for number, part in enumerate(connected_parts(count, pairs)):
        groups[part].append(number)
    return list(groups.values())


def disagreement(cluster: Sequence[Dialogue]) -> Counter[str]:
    """Summed over the cluster's pairs: `links` and `types` compared, `other_links` and `other_types` found.

    Copies that differ only in utterances of their own, as a template's do, are compared once. Where that leaves more
    than ten pairs a dialogue, and `MOST_PAIRS`, the sums are estimated from so many random pairs.
    """
    labelled = [dialogue for dialogue in cluster if dialogue.labelled_units]
    texts = list(map(texts_of, labelled))
    frequency = Counter(text for own in texts for text in set(own))
    versions = defaultdict(list)
    for dialogue, own in zip(labelled, texts, strict=True):
        shared = tuple(text if frequency[text] > 1 else None for text in own)
        versions[shared, dialogue.links, frozenset(dialogue.labelled_units)].append(dialogue)

    total: Counter[str] = Counter()
    affordable = max(MOST_PAIRS, 10 * len(labelled))
    if comb(len(versions), 2) > affordable:
        random = Random(0)
        for _ in range(affordable):
            total.update(_compare(*random.sample(labelled, 2)))
        return Counter({name: round(count * comb(len(labelled), 2) / affordable) for name, count in total.items()})
    for ones, others in combinations_with_replacement(versions.values(), 2):
        times = comb(len(ones), 2) if ones is others else len(ones) * len(others)
        total.update({name: times * count for name, count in _compare(ones[0], others[-1]).items()})
    return total


def _compare(one: Dialogue, other: Dialogue) -> Counter[str]:
    """A link is compared where both attach a shared utterance to a shared one, and a type where both have the link."""
    ones, others = texts_of(one), texts_of(other)
    blocks = [(0, 0, len(ones))] if ones == others else SequenceMatcher(None, ones, others, False).get_matching_blocks()
    shared = [(a + step, b + step) for a, b, size in blocks for step in range(size)]
    first = _attachments(one, {a: a for a, _ in shared})
    second = _attachments(other, {b: a for a, b in shared})
    counts: Counter[str] = Counter()
    for unit in first.keys() & second.keys():
        these, those = first[unit], second[unit]
        common = these.keys() & those.keys()
        typed = [parent for parent in common if these[parent] and those[parent]]
        counts.update(
            links=max(len(these), len(those)),
            other_links=max(len(these), len(those)) - len(common),
            types=len(typed),
            other_types=sum(these[parent] != those[parent] for parent in typed),
        )
    return counts


def _attachments(dialogue: Dialogue, numbers: dict[int, int]) -> dict[int, dict[int, set[str]]]:
    """Dependent -> parent -> types, of the units that `numbers` holds and under their numbers there."""
    found: dict[int, dict[int, set[str]]] = defaultdict(dict)
    dependents = dialogue.labelled_units & numbers.keys()
    for link in dialogue.links or ():
        if link.parent in numbers and link.dependent in dependents:
            types = found[numbers[link.dependent]].setdefault(numbers[link.parent], set())
            types.update([link.type] if link.type else [])
    return found
