"""`transfer`: whether the head that follows replies in one corpus does so in others."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxdisc import defaults
from jaxdisc.attention.build import build
from jaxdisc.attention.tokens import check_dialogues
from jaxdisc.corpus.excerpts import excerpt
from jaxdisc.corpus.inputs import Inputs, read_inputs
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus
from jaxdisc.metrics.links import has_gold
from jaxdisc.parser.sources import encoder_of
from jaxdisc.selection.results import Selection
from jaxdisc.selection.select import select
from jaxdisc.selection.teacher import Teacher, teacher_of
from jaxdisc.selection.transfer import Transfer
from jaxdisc.selection.view import AttentionView, Decoder, Transform
from jaxdisc.wording import check_at_least, counted
from jaxdisc_storage import Dialogue, Identity, InputError, Store

if TYPE_CHECKING:
    from jaxdisc.attention.encoder import Encoder
    from jaxdisc.parser.parser import Parser

_EXCERPT = 100  # units, at most
_SPLITS = ("train", "dev", "test")


def transfer(
    sources: Sequence[Corpus] | Mapping[str, Corpus],
    split: str | None = None,
    *,
    sample: int = defaults.SAMPLE,
    seed: int = 0,
    triangle: str | None = None,
    score: str = "mean",
    transform: Transform | None = None,
    decoder: Decoder = "eisner",
    teacher: Parser | str | os.PathLike[str] | None = defaults.TEACHER,
    model: str | os.PathLike[str] | Encoder | None = None,
    revision: str | None = None,
    precision: str | None = None,
    template: str | None = None,
    overlap: float | None = None,
    input_format: str | InputFormat | None = None,
    progress: bool = True,
) -> Transfer:
    """Score every head of one model on several corpora, and each corpus's best and silver heads on all the others.

    A chat's own reply links count as its gold, and the teacher never sees them.

    Args:
        sources: Two or more, each a store or a corpus. A mapping gives them names.
        split: Of each. By default a research corpus's test split, else all.
        sample: Of a corpus with more units, the model reads about so many: random dialogues, and of long logs
            excerpts of 100 units. A reply to a unit outside its excerpt is not scored. A store is read whole.
        seed: Of the sample, and of the bootstrap.
        triangle, score, transform, decoder: As for `sweep`.
        teacher: As for `select`.
        model: That the corpora run through, as for `parse`. By default that of the first store, if there is one.
        revision, precision, template, overlap: As for `Encoder`.
        input_format: How to read corpus files.
        progress: Whether to show a bar while the model runs.

    Returns:
        A heatmap for each corpus, and every chosen head's F1 on each, beside LAST's.

    Example:
        print(jaxdisc.transfer(["stac", "molweni", "chat.json"], model="facebook/bart-base"))
    """
    if not isinstance(sources, Sequence | Mapping) or isinstance(sources, str) or len(sources) < 2:
        raise InputError("A transfer needs two corpora or stores, or more. For one store, use `select`.")
    check_at_least(2, sample=sample)
    check_at_least(0, seed=seed)
    named = sources if isinstance(sources, Mapping) else dict(zip(_names(sources), sources, strict=True))
    inputs = {name: read_inputs(x, split, None, input_format, test_by_default=True) for name, x in named.items()}
    samples = {name: _sample(x, sample, seed) for name, x in inputs.items() if x.store is None}
    parser = teacher_of(teacher)
    for name, x in inputs.items():
        if not has_gold(samples.get(name, x.dialogues)) and (
            parser is None or (x.store and "texts" in x.store.omitted)
        ):
            raise InputError(f"{x.name} has no gold links, and no teacher reads it. Give one, or leave it out.")

    given = {"model": model, "revision": revision, "precision": precision, "template": template, "overlap": overlap}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    identities = {x.name: x.store.identity for x in inputs.values() if x.store is not None}
    if samples:
        encoder = encoder_of(
            options if "model" in options or not identities else _like(next(iter(identities.values()))) | options
        )
        identities[inputs[next(iter(samples))].name] = encoder.identity
    elif options:
        raise InputError(f"These are all stores, so no model runs. Leave out --{', --'.join(options)}.")
    _check_one_model(identities)
    AttentionView.of(next(iter(identities.values())), "head", triangle, score, transform, decoder)  # before any runs

    how: dict[str, Any] = {"triangle": triangle, "score": score, "transform": transform, "decoder": decoder}
    how |= {"teacher": parser, "sizes": (), "seed": seed}
    selections = {}
    for name, x in inputs.items():
        if x.store is not None:
            selections[name] = select(x.store, x.split, **how)
            continue
        with TemporaryDirectory() as folder:
            selections[name] = select(build(samples[name], out=folder, model=encoder, progress=progress), **how)
        if parser is not None:  # which knows the logs that it learnt from, and not their excerpts
            selections[name] = replace(selections[name], teacher=Teacher.of(parser, x.dialogues))
    return Transfer(selections=selections, notes=_notes(inputs, selections), seed=seed)


def _names(sources: Sequence[Corpus]) -> list[str]:
    """Each file's own, with its folder's where that alone says too little."""
    places = [source.path if isinstance(source, Store) else source for source in sources]
    paths = [PurePath(x if isinstance(x, str | os.PathLike) else f"corpus {n}") for n, x in enumerate(places, 1)]
    stems = [path.stem for path in paths]
    names = [
        f"{path.parent.name}/{stem}" if path.parent.name and (stems.count(stem) > 1 or stem in _SPLITS) else stem
        for path, stem in zip(paths, stems, strict=True)
    ]
    return [f"{name} ({n})" if names.count(name) > 1 or not name else name for n, name in enumerate(names, 1)]


def _sample(inputs: Inputs, units: int, seed: int) -> list[Dialogue]:
    """In the corpus's order, and as one split. Where there are gold links, only what has some is worth a run."""
    dialogues = inputs.dialogues
    if sum(len(dialogue.units) for dialogue in dialogues) > units:
        size = min(units, _EXCERPT)
        runs = [
            (d, range(len(d.units))[start : start + size]) for d in dialogues for start in range(0, len(d.units), size)
        ]
        labelled = has_gold(dialogues)
        taken = {}
        for index in np.random.default_rng(seed).permutation(len(runs)).tolist():
            dialogue, run = runs[index]
            part = replace(excerpt(dialogue, run), id=f"{dialogue.id}-{run.start}")
            if len(run) > 1 and (has_gold([part]) or not labelled):
                taken[index] = part
                units -= len(run)
            if units <= 0:
                break
        dialogues = [taken[index] for index in sorted(taken)]
    if all(len(dialogue.units) < 2 for dialogue in dialogues):
        raise InputError(
            f"{inputs.name} has no two units to link, or none within the sample. Leave it out, or raise --sample."
        )
    check_dialogues(dialogues)
    if len({dialogue.split for dialogue in dialogues}) == 1:
        return dialogues
    return [replace(dialogue, id=dialogue.key.replace("/", "-"), split="all") for dialogue in dialogues]


def _like(identity: Identity) -> dict[str, Any]:
    return {
        name: getattr(identity, name) for name in ("model", "revision", "precision", "template", "overlap", "layers")
    }


def _check_one_model(identities: Mapping[str, Identity]) -> None:
    (first, ours), *others = identities.items()
    for name, theirs in others:
        same = {"precision": ours.precision, "overlap": ours.overlap, "vector_layer": ours.vector_layer}
        if found := replace(theirs, **same).differences(ours):  # type: ignore[arg-type]
            raise InputError(
                f"{name} has other heads than {first}: {'; '.join(found)}. Use one model with the same layers for all, "
                "or set several models side by side with `compare`."
            )


def _notes(inputs: Mapping[str, Inputs], selections: Mapping[str, Selection]) -> tuple[str, ...]:
    notes = []
    teachers = {name: selection.teacher for name, selection in selections.items() if selection.teacher}
    if teacher := next(iter(teachers.values()), None):
        notes.append(f"The teacher is the parser `{teacher.name}`. {teacher.trained_on}".strip())
    notes += [f"{name}: {teacher.caution}" for name, teacher in teachers.items() if teacher.caution]
    for name, selection in selections.items():
        read, whole = int(selection.table.units.sum()), sum(len(d.units) for d in inputs[name].dialogues)
        if read < whole:
            notes.append(f"{name}: a sample of {read:,} of its {counted(whole, 'unit')}. --sample reads more.")
    return tuple(notes)
