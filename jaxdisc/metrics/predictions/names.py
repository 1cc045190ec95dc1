"""What programs call the parts of a prediction, in a record's fields or a table's header."""

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

from jaxdisc.corpus.readers.rows import plain_name
from jaxdisc.wording import some

# Without case, spaces or punctuation. Of the first three, the surest comes first.
_NAMES = {
    "dialogue": "dialogueid dialogid conversationid convid docid documentid dialogue dialog conversation doc document "
    "did key name id",
    "dependent": "dependent dependant dep child y target tgt dst to dependentid depid childid targetid dependentidx "
    "depidx childidx targetidx unit unitid edu eduid eduidx utteranceid turn node id",
    "type": "type relation rel relationtype reltype linktype deprel label",
    "parent": "parent head x source src from governor parentid headid parentidx headidx sourceidx",
    "links": "relations links edges arcs pairs rels tree",
    "parents": "parents heads",
    "types": "types labels relationtypes deprels",
    "units": "edus",
    "confidence": "confidence probability prob",
    "origin": "origin",
    "split": "split",
}
_PREDICTED = re.compile(r"^(?:pred(?:icted|iction|s)?|hyp)|pred(?:icted|iction)?$")
_PREDICTIONS = ("pred", "preds", "predicted", "prediction", "predictions", "output")
_GOLD = re.compile("gold|true|truth|ref|labelled")
_HOLDERS = ("links", "parents", "parent")


class AmbiguousError(ValueError):
    """Says which fields, and the cure."""


def ambiguity(fields: Sequence[str]) -> str:
    return f"any of {some(fields, 9)} may be the prediction. Name it pred_links or pred_parent, and no other"


def is_unmarked(field: Any) -> bool:
    """Neither as predicted nor as gold."""
    name = plain_name(str(field))
    return not (_PREDICTED.search(name) or name in _PREDICTIONS or _GOLD.search(name))


def names_a_link_end(field: str) -> bool:
    """Rather than the unit that a row is about."""
    return bool(re.match("dep|child|target|tgt|dst|to$|y$", plain_name(field)))


@lru_cache(1_024)
def fields_among(names: tuple[Hashable, ...]) -> dict[str, Any]:
    """Each part's field. One that is marked as predicted goes first: the unmarked one beside it is often the gold.

    Of `links`, `parents` and `parent`, one at most is given. `predicted` is a bare field of that meaning.
    """
    plain = {plain_name(name): name for name in names if isinstance(name, str)}
    marked = {rest: name for own, name in plain.items() if (rest := _PREDICTED.sub("", own, 1)) != own}
    found: dict[str, Any] = {}
    for part, usual in _NAMES.items():
        for known in (marked, plain):
            fitting = (known[name] for name in usual.split() if name in known)
            if (name := next((name for name in fitting if name not in found.values()), None)) is not None:
                found.setdefault(part, name)
    if "dependent" not in found and "sourceid" in plain and "targetid" in plain:
        found["parent"] = plain["sourceid"]

    bare = [plain[name] for name in _PREDICTIONS if name in plain]
    holders = {part: found.pop(part) for part in _HOLDERS if part in found}
    preferred = {part: name for part, name in holders.items() if name in marked.values()}
    if len(bare) > 1 or (bare and ("parent" in holders or preferred)) or len(preferred) > 1:
        raise AmbiguousError(ambiguity([*bare, *(preferred or holders).values()]))
    rivals = [plain[name] for part in ("links", "parents") for name in _NAMES[part].split() if name in plain]
    if not (bare or preferred) and len(rivals) > len(holders.keys() & {"links", "parents"}):
        raise AmbiguousError(ambiguity(rivals))
    if bare or preferred:
        for part in ("type", "types"):  # which are then the gold ones, unless they are marked too
            if part in found and found[part] not in marked.values():
                del found[part]
    if bare:
        return found | {"parent" if "dependent" in found else "predicted": bare[0]}
    if "links" in holders and "parents" in holders and not preferred:  # the first then holds the second's types
        return found | {"parents": holders["parents"], "types": found.get("types", holders["links"])}
    return found | dict(list((preferred or holders).items())[:1])
