"""Where a parser's attention comes from: a store that fits it, or the model that it names."""

import os
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from jaxdisc import defaults
from jaxdisc.attention.encoder import Encoder, layers_needed, refuse_options
from jaxdisc.import_lock import IMPORTING
from jaxdisc.parser.parser import Parser
from jaxdisc.wording import warn
from jaxdisc_storage import Dialogue, Identity, InputError, Store, open_store
from jaxdisc_storage.reader import names_store

Source = Store | Encoder | str | os.PathLike[str]
Also = Source | Iterable[Source] | None


def listed(also: Also) -> list[Source]:
    return [also] if isinstance(also, Store | Encoder | str | os.PathLike) else list(also or ())


def sources_for(
    parser: Parser, dialogues: Sequence[Dialogue], store: Store | None, also: Sequence[Source], options: dict[str, Any]
) -> Sequence[Store | Encoder]:
    """For each of the parser's models: beside a store its store, and for a corpus its encoder under `options`."""
    if also and not parser.also:
        raise InputError("This parser was fitted without --also. Leave it out here too.")
    if len(also) != len(parser.also) and (also or store is not None):
        models = " and then ".join(identity.model for identity in parser.also)
        cure = "give --also each one's folder" if store is None else "give `parse` each one's store as --also"
        raise InputError(f"The parser also reads {models}: {cure}, or give the corpus by itself.")
    if store is not None:
        warn_of_omitted(store)
        stores = [store, *map(opened, also)][: len(parser.needs)]
        for identity, own in zip(parser.needs, stores, strict=True):
            _check_identity(identity, own)
        for other in stores[1:]:
            check_holds(other, dialogues)
        return stores

    if any(map(names_store, also)):
        raise InputError("For a corpus, --also names a model, not a store. Parse the first model's store instead.")
    named = [{"model": model} for model in also] or [{}] * len(parser.also)
    further = [encoder_like(identity, own, "--also") for identity, own in zip(parser.also, named, strict=True)]
    if not parser.needs:
        return []
    return [encoder_like(parser.needs[0], with_precision(parser, options), "--model", "--parser general"), *further]


def with_precision(parser: Parser, options: dict[str, Any]) -> dict[str, Any]:
    if not parser.bfloat16 or isinstance(options.get("model"), Encoder):
        return options
    with IMPORTING:
        from jaxdisc.models.processor import is_slow

    return options if is_slow("bfloat16") else {"precision": "bfloat16"} | options


def differences(ours: Identity, theirs: Identity) -> list[str]:
    """Why a parser fitted on `ours` cannot read `theirs`. More layers do no harm, nor precision or overlap."""
    theirs = replace(theirs, precision=ours.precision, overlap=ours.overlap)
    if set(ours.layers) <= set(theirs.layers):
        theirs = replace(theirs, layers=ours.layers)
    if ours.vector_layer is None:
        theirs = replace(theirs, vector_layer=None)
    return ours.differences(theirs)


def opened(source: Source) -> Store:
    if isinstance(source, Encoder):
        raise InputError("Beside a store, `also` takes stores, not an encoder. Build a store with it.")
    return open_store(source if isinstance(source, Store) else os.fspath(source))


def holds(store: Store, dialogue: Dialogue) -> bool:
    """Whether it has the dialogue, with the same units as far as both have their texts."""
    if dialogue.key not in store or len(units := store.dialogue(dialogue.key).units) != len(dialogue.units):
        return False
    return all(a.text == b.text for a, b in zip(units, dialogue.units, strict=True) if a.text and b.text)


def check_holds(other: Store, dialogues: Sequence[Dialogue]) -> None:
    if missing := next((dialogue for dialogue in dialogues if not holds(other, dialogue)), None):
        raise InputError(
            f"{other.path} does not hold the dialogue {missing.key!r} as the first store does. "
            "Build both stores from the same corpus."
        )


def warn_of_omitted(store: Store) -> None:
    if missing := " and ".join(part for part in ("texts", "speakers") if part in store.omitted):
        warn(f"{store.path} was packed without its {missing}, which a parser reads: its links will be worse.")


def _check_identity(ours: Identity, store: Store) -> None:
    """Refuse attention other than what the parser learned from."""
    if not (found := differences(ours, store.identity)):
        return
    if "vectors" in store.omitted and not differences(replace(ours, vector_layer=None), store.identity):
        raise InputError(
            f"{store.path} was packed without its vectors, which this parser reads. "
            "Parse the store that it was packed from, or the corpus itself, or fit on this store."
        )
    build = ["jaxdisc", "build", "CORPUS", "--out", "NEW_STORE", "--model", ours.model]
    build += ["--revision", ours.revision] if ours.revision else []
    build += ["--template", ours.template] if ours.template != defaults.TEMPLATE else []
    build += ["--layers", f"{ours.layers[0]}-{layers_needed(ours)[-1]}"]
    cure = f"Run `{shlex.join(build)}` and parse that, or give `parse` the corpus itself, or use --parser general."
    if not ours.start_token and not differences(ours, replace(store.identity, start_token=False)):
        cure = "Give `parse` the corpus itself, or fit on this store."  # a new store would have the token too
    raise InputError(f"The parser does not fit {store.path}: it was fitted with {'; '.join(found)}. {cure}")


def encoder_like(identity: Identity, options: dict[str, Any], flag: str, otherwise: str = "") -> Encoder:
    """One that gives just the layers of `identity`, under those options of `Encoder` that were given.

    `flag` names this model's folder, and `otherwise` does without a model.
    """
    try:
        encoder = _encoder(identity, options, flag)._like(identity)
    except InputError as error:
        raise InputError(f"{error} Or use {otherwise}, which needs no model." if otherwise else str(error)) from error
    if found := differences(identity, encoder.identity):
        raise InputError(
            f"The parser does not fit the model as it was given: it was fitted with {'; '.join(found)}. "
            "Give the model and the options that it was fitted with, or fit on a store of this model."
        )
    return encoder


def encoder_of(options: dict[str, Any]) -> Encoder:
    """The one that is given as `model`, or else a new one."""
    model = options.get("model")
    if not isinstance(model, Encoder):
        return Encoder(**options)
    refuse_options([name for name in options if name != "model"])
    return model


def _encoder(identity: Identity, options: dict[str, Any], flag: str) -> Encoder:
    """The model that a parser was fitted with, where `options` name no other."""
    if isinstance(options.get("model"), Encoder):
        return encoder_of(options)
    if identity.revision is None and "model" not in options and not Path(identity.model).is_dir():
        raise InputError(
            f"The parser was fitted with the model {identity.model!r}, which is not from the Hub. "
            f"Give its folder as {flag}, or parse a store that was built with it."
        )
    fitted_with: dict[str, Any] = {"model": identity.model, "template": identity.template, "overlap": identity.overlap}
    options = fitted_with | {"layers": layers_needed(identity)} | options
    if identity.revision is not None and options["model"] == identity.model and "revision" not in options:
        # A mirror or a cache may lack the revision and have the same weights under another. The digest decides.
        with suppress(InputError):
            return Encoder(**options, revision=identity.revision)
    return Encoder(**options)
