"""Dialogues as networkx graphs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from msgspec.structs import asdict

from jaxdisc_storage.extras import extra


def graph_of(dialogue: Any) -> Any:
    """Its nodes are the units' numbers."""
    graph = extra("networkx", "to_networkx").DiGraph(name=dialogue.key)
    _add(graph, dialogue, int)
    return graph


def graph_of_all(dialogues: Iterable[Any]) -> Any:
    """Its nodes are (`split/id`, the unit's number)."""
    graph = extra("networkx", "to_networkx").DiGraph()
    for dialogue in dialogues:
        _add(graph, dialogue, lambda unit, key=dialogue.key: (key, unit))  # type: ignore[misc]
    return graph


def _add(graph: Any, dialogue: Any, node: Callable[[int], Hashable]) -> None:
    graph.add_nodes_from((node(number), _known(unit)) for number, unit in enumerate(dialogue.units))
    by_pair = defaultdict(list)
    for link in dialogue.links or ():
        by_pair[link.parent, link.dependent].append(link)
    for (parent, dependent), links in by_pair.items():
        facts = _known(links[0], "parent", "dependent")
        if types := dict.fromkeys(link.type for link in links if link.type):
            facts["type"] = "|".join(types)
        graph.add_edge(node(parent), node(dependent), **facts)


def _known(value: Any, *left_out: str) -> dict[str, Any]:
    """GraphML and GEXF cannot hold None."""
    return {name: fact for name, fact in asdict(value).items() if fact is not None and name not in left_out}
