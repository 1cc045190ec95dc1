"""Any parser's links, from a store, from attention in memory, or from the dialogues alone."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from jaxdisc import defaults
from jaxdisc.attention.encoder import Encoder, layers_needed
from jaxdisc.parser.candidates import Candidates
from jaxdisc.parser.decode import ALL_CANDIDATES, CHANCE_DIGITS, decode
from jaxdisc.parser.features import Attention, Features, centred, each_dialogue, model_features, text_features
from jaxdisc.parser.general import TYPES, GeneralParser
from jaxdisc.parser.light import LightParser, Ranking
from jaxdisc.parser.parser import AnyParser, Parser
from jaxdisc.parser.scorer import LinkScores, score_links
from jaxdisc.parser.start import band_of_chances, band_of_rankings, blended, start_cues
from jaxdisc.parser.stretches import excerpt
from jaxdisc.wording import warn
from jaxdisc_storage import Dialogue, Identity, InputError, Link, Matrices, Store

Further = Sequence[Store | Encoder]  # where the attention of each of a parser's further models comes from

_LINKS_AT_ONCE = 32_768


def differences(ours: Identity, theirs: Identity) -> list[str]:
    """Why a parser fitted on `ours` cannot read `theirs`. More layers do no harm, nor precision or overlap."""
    theirs = replace(theirs, precision=ours.precision, overlap=ours.overlap)
    if set(ours.layers) <= set(theirs.layers):
        theirs = replace(theirs, layers=ours.layers)
    if ours.vector_layer is None:
        theirs = replace(theirs, vector_layer=None)
    return ours.differences(theirs)


def check_store(parser: AnyParser, store: Store) -> None:
    """Refuse attention other than what the parser learned from."""
    if parser.identity is not None:
        check_identity(parser.identity, store)
    if missing := [part for part in ("texts", "speakers") if part in store.omitted]:
        warn(
            f"{store.path} was packed without its {' and '.join(missing)}, which a parser reads: "
            "its links will be worse."
        )


def check_identity(ours: Identity, store: Store) -> None:
    if found := differences(ours, store.identity):
        with_vectors = replace(store.identity, vector_layer=ours.vector_layer)
        if "vectors" in store.omitted and not differences(ours, with_vectors):
            raise InputError(
                f"{store.path} was packed without its vectors, which this parser reads. "
                "Parse the store that it was packed from, or the corpus itself, or fit on this store."
            )
        cure = f"Run `{_build_command(ours)}` and parse that, or give `parse` the corpus itself, or use --parser light."
        if not differences(ours, replace(store.identity, start_token=ours.start_token)) and not ours.start_token:
            cure = "Give `parse` the corpus itself, or fit on this store."  # a new store would have the token too
        raise InputError(f"The parser does not fit {store.path}: it was fitted with {'; '.join(found)}. {cure}")


def _build_command(identity: Identity) -> str:
    """That makes a store which a parser of this identity reads."""
    words = ["jaxdisc", "build", "CORPUS", "--out", "NEW_STORE", "--model", identity.model]
    if identity.revision:
        words += ["--revision", identity.revision]
    if identity.template != defaults.TEMPLATE:
        words += ["--template", identity.template]
    words += ["--layers", f"{identity.layers[0]}-{layers_needed(identity)[-1]}"]
    return shlex.join(words)


def parse_dialogues(
    parser: AnyParser, store: Store | None, dialogues: Sequence[Dialogue], structure: str, further: Further = ()
) -> list[Dialogue]:
    """`store` holds the dialogues' attention, unless the parser needs none. Only `light` takes a whole long log."""
    if isinstance(parser, LightParser):
        if structure == ALL_CANDIDATES:
            return [_with_candidates(dialogue, parser.rank(dialogue)) for dialogue in dialogues]
        return [parser.parse(dialogue) for dialogue in dialogues]
    if isinstance(parser, GeneralParser):
        return list(_parse_by_general(parser, dialogues, store, structure))
    groups = _groups(dialogues, parser.reach)
    return [parsed for group in groups for parsed in _parse(parser, dialogues[group], store, structure, further)]


def parse_matrices(
    parser: Parser | GeneralParser, parts: Iterable[Matrices], structure: str, further: Further = ()
) -> list[Dialogue]:
    """From attention in memory, which has just the parser's layers."""
    parsed: list[Dialogue] = []
    for part in parts:
        if isinstance(parser, GeneralParser):
            parsed += _parse_by_general(parser, part.dialogues, [part], structure)
        else:
            for group in _groups(part.dialogues, parser.reach):
                parsed += _parse(parser, part.dialogues[group], [excerpt(part, group)], structure, further)
        del part  # or it would live while the next is made
    return parsed


def _parse_by_general(
    parser: GeneralParser, dialogues: Sequence[Dialogue], attention: Attention, structure: str
) -> Iterator[Dialogue]:
    for dialogue, matrices in zip(dialogues, each_dialogue(attention, dialogues), strict=True):
        if structure == ALL_CANDIDATES:
            yield _with_candidates(dialogue, parser.rank(dialogue, matrices), parser.type_weights)
        else:
            yield parser.parse(dialogue, matrices)


def _with_candidates(dialogue: Dialogue, ranking: Ranking | None, type_weights: np.ndarray | None = None) -> Dialogue:
    """Every link that `light` or `general` has scored, with its chance."""
    if ranking is None:
        return replace(dialogue, links=(), labelled=None)
    valid = ranking.inputs.valid
    parents, dependents = ranking.ends(*np.nonzero(valid))
    chances = np.exp(ranking.log_chances[:, :-1][valid], dtype=np.float64).round(CHANCE_DIGITS)
    types = np.full(len(parents), None)
    if type_weights is not None:
        types = np.array(TYPES)[(ranking.hidden[valid] @ type_weights).argmax(axis=1)]
    links = map(Link, parents, dependents, types.tolist(), chances.tolist())
    return replace(dialogue, links=tuple(links), labelled=None)


def _parse(
    parser: Parser, dialogues: Sequence[Dialogue], attention: Attention, structure: str, further: Further
) -> list[Dialogue]:
    candidates = Candidates(dialogues, parser.reach)
    scores = _scores(parser, candidates, attention, further)
    return decode(scores, candidates, structure, parser.types, parser._arrays.calibration)


def with_start(features: Features, start: AnyParser | None, candidates: Candidates, attention: Attention) -> Features:
    """With what the parser that a fit starts from makes of each link, as the last cues."""
    if start is None:
        return features
    dialogues = candidates.dialogues
    if isinstance(start, LightParser):
        band = band_of_rankings(map(start.rank, dialogues), candidates)
    elif isinstance(start, GeneralParser):
        band = band_of_rankings(map(start.rank, dialogues, each_dialogue(attention, dialogues)), candidates)
    else:
        band = band_of_chances(_scores(start, Candidates(dialogues, start.reach), attention).chances, candidates.reach)
    return features.with_cues(start_cues(band))


def _scores(parser: Parser, candidates: Candidates, attention: Attention, further: Further = ()) -> LinkScores:
    features = text_features(candidates, parser.cue_names, parser._own_cues, parser._words)
    if parser.identity is not None:
        models = [model_features(candidates, attention, parser.identity)]
        for identity, source in zip(parser.also, further, strict=True):
            other = source if isinstance(source, Store) else list(source._encode(candidates.dialogues, False))
            models.append(model_features(candidates, other, identity))
        features = features.with_models(models)
    features = with_start(features, parser.start, candidates, attention)
    scores = score_links(parser._arrays.weights, centred(features, parser._arrays.means))
    if parser.start is None:
        return scores
    return scores._replace(chances=blended(scores.chances, features, parser.own_share))


def _groups(dialogues: Sequence[Dialogue], reach: int) -> Iterator[slice]:
    """Runs of dialogues whose features are held at once."""
    start = links = 0
    for stop, dialogue in enumerate(dialogues, 1):
        links += len(dialogue.units) * reach
        if links >= _LINKS_AT_ONCE or stop == len(dialogues):
            yield slice(start, stop)
            start, links = stop, 0
