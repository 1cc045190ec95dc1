"""`Encoder`: the one place where dialogues go into a model and pooled attention comes out."""

from __future__ import annotations

import copy
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Self

from jaxdisc import defaults
from jaxdisc.attention.packing import MAX_WIDTH, cut_parts
from jaxdisc.attention.tokens import Tokeniser, check_dialogues, check_template, tokenise_dialogues
from jaxdisc.attention.windows import PooledWindow, Tokenised, merge_windows
from jaxdisc.corpus.options import InputFormat
from jaxdisc.import_lock import IMPORTING
from jaxdisc.models.memory import memory_explained
from jaxdisc.wording import check_at_least, check_choice
from jaxdisc_storage import Dialogue, Identity, InputError, Matrices
from jaxdisc_storage.manifest import OVERLAP

if TYPE_CHECKING:
    from jaxdisc.attention.cluster import Cluster
    from jaxdisc.corpus.sources import Corpus

Part = Sequence[Tokenised]  # dialogues that are packed, run and stored together
Progress = Callable[[int], object]  # is told of the tokens that are done

_log = logging.getLogger("jaxdisc")
_worker_busy = Lock()  # one part fills all of a worker's cores and devices


class BaseEncoder:
    """What `build` and `parse` need of a model, wherever it runs."""

    identity: Identity
    _tokeniser: Tokeniser
    _libraries: dict[str, str]  # the versions that compute the attention

    def _pool(self, part: Part) -> Iterable[PooledWindow]:
        raise NotImplementedError

    def _starting_like(self, wanted: Identity) -> Self:
        """This model without its start token, for a store or a parser that was made without."""
        if wanted.start_token or not self.identity.start_token:
            return self
        twin = copy.copy(self)
        twin.identity = replace(self.identity, start_token=False)
        twin._tokeniser = replace(self._tokeniser, start_token=False)
        return twin

    def _tokenise(self, dialogues: Sequence[Dialogue], warns: bool = True) -> list[Tokenised]:
        return tokenise_dialogues(dialogues, self._tokeniser, self.identity, warns)

    def _run(self, parts: Sequence[Part], done: Progress) -> Iterator[Matrices]:
        def reported(part: Part) -> Iterator[PooledWindow]:
            for pooled in self._pool(part):
                done(part[pooled.item].window_tokens(pooled.window))
                yield pooled

        return (merge_windows(part, reported(part), self.identity) for part in parts)

    def _encode(self, dialogues: Sequence[Dialogue], progress: bool, warns: bool = True) -> Iterator[Matrices]:
        tokenised = self._tokenise(dialogues, warns)
        parts = [tokenised[span.start : span.stop] for span in cut_parts(tokenised)]
        with progress_bar(parts, progress) as done, memory_for(self.identity.model, self.identity.precision):
            yield from self._run(parts, done)


class Encoder(BaseEncoder):
    """A model that is loaded once, and gives the pooled attention of any dialogues in memory.

    Give it to `parse` or `build` as `model`, or call it. Several threads may share one.

    Args:
        model: A name on the Hugging Face Hub, or a folder.
        revision: A branch, tag or commit on the Hub. By default, the main branch.
        precision: Of the model's products: float32 or bfloat16.
        template: How the model sees a unit. It holds `{text}`, and may hold `{number}` and `{speaker}`.
        overlap: The share of a window that a long dialogue's next window reads again, up to 0.5. Less is faster.
        layers: Neighbours in rising order, such as `range(8, 17)`. The model stops after the last.
        random_weights: A seed, for an untrained model of the same shape.

    Attributes:
        identity: All that decides the attention, as a store of it would record.

    Example:
        encoder = jaxdisc.Encoder("facebook/bart-base")
        for matrices in encoder("chat.txt"):
            print(matrices.dialogues[0].key, matrices.dense(0).shape)
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = defaults.MODEL,
        *,
        revision: str | None = None,
        precision: str = "float32",
        template: str = defaults.TEMPLATE,
        overlap: float = OVERLAP,
        layers: Iterable[int] | None = None,
        random_weights: int | None = None,
    ) -> None:
        layers = check_options(precision, template, overlap, layers, random_weights)
        # Seconds of imports, which bad input should not have to wait for.
        with IMPORTING:
            from jaxdisc.models.checkpoint.load import load_model

        with memory_for(model, precision):
            loaded = load_model(model, precision, layers, random_weights, revision)
            with IMPORTING:  # of JAX, which `load_model` has done while it read
                from jaxdisc.attention.pooling import Runner

            self._runner = Runner(loaded)
        config = loaded.checkpoint.config
        outline = loaded.checkpoint.outline
        self._tokeniser = Tokeniser(loaded.name, loaded.tokenizer, outline.causal, config.vocab_size)
        self.identity = Identity(
            model=loaded.name,
            revision=loaded.checkpoint.revision,
            weights=loaded.digests[-1],
            partial_weights=loaded.partial_digest,
            template=template,
            precision=precision,
            window=min(outline.max_tokens, MAX_WIDTH),
            causal=outline.causal,
            layers=tuple(loaded.layers),
            heads=config.num_attention_heads,
            vector_layer=loaded.vector_layer,
            start_token=self._tokeniser.gives_start_token(),
            overlap=float(overlap),
        )
        self._digests = loaded.digests

    @cached_property
    def _libraries(self) -> dict[str, str]:  # type: ignore[override]
        from importlib.metadata import version

        return {name: version(name) for name in ("jax", "flax", "transformers")}

    def __call__(
        self, corpus: Corpus, *, input_format: str | InputFormat | None = None, progress: bool = False
    ) -> Iterator[Matrices]:
        """Every head's pooled attention for the dialogues of `corpus`. Nothing is written.

        Args:
            corpus: Dialogues, or anything else that `read_corpus` takes.
            input_format: How to read corpus files.
            progress: Whether to show a bar.

        Returns:
            `Matrices` of several dialogues at a time, in the order given, as `Store.matrices` gives them.
            `matrices.dense(i)` is the (layers, heads, units, units) attention of `matrices.dialogues[i]`, as
            [query unit, key unit], and `matrices.vectors` holds all their units' vectors as (units, features).
        """
        with IMPORTING:  # every reader of corpus files, which a parser on a store does not need
            from jaxdisc.corpus.sources import read_corpus

        dialogues = read_corpus(corpus, input_format=input_format)
        check_dialogues(dialogues)
        return self._encode(dialogues, progress)

    def __repr__(self) -> str:
        return f"<Encoder {self.identity.model}: {len(self.identity.layers)} layers × {self.identity.heads} heads>"

    def _pool(self, part: Part) -> Iterable[PooledWindow]:
        return self._runner(part, self.identity.layers, self.identity.vector_layer or 0)

    def _like(self, wanted: Identity) -> Encoder:
        """This model, with the layers, vectors and start of `wanted` if it can. It shares weights and compiled code."""
        same_weights = wanted.weights in self._digests or wanted.partial_weights in self._digests
        if not same_weights or layers_needed(wanted)[-1] > self.identity.layers[-1]:
            return self
        twin = copy.copy(self._starting_like(wanted))
        vector_layer = self.identity.vector_layer if wanted.vector_layer is None else wanted.vector_layer
        twin.identity = replace(twin.identity, weights=wanted.weights, layers=wanted.layers, vector_layer=vector_layer)
        return twin


class ClusterEncoder(BaseEncoder):
    """An `Encoder` on each worker. They send their matrices back, so they need no access to the store."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        (description,) = cluster.map(_describe, [None])
        self.identity, self._tokeniser, self._libraries = description

    def _run(self, parts: Sequence[Part], done: Progress) -> Iterator[Matrices]:
        results = self._cluster.map(_run_on_worker, ((self.identity, part) for part in parts))
        for part, matrices in zip(parts, results, strict=True):
            done(sum(item.work for item in part))
            yield matrices


def check_options(
    precision: str, template: str, overlap: float, layers: Iterable[int] | None, random_weights: int | None
) -> range | None:
    """Refuse what is wrong whatever the model, and return the layers as a range."""
    check_choice("precision", precision, defaults.PRECISIONS)
    check_template(template)
    if not 0 <= overlap <= OVERLAP:
        raise InputError(
            f"The overlap is {overlap}. Give a share of a window from 0 to {OVERLAP}, as in --overlap 0.2."
        )
    check_at_least(0, random_weights=random_weights or 0)
    if layers is None:
        return None
    layers = list(layers)
    if not layers or layers[0] < 0 or layers != list(range(layers[0], layers[-1] + 1)):
        raise InputError(f"The layers {layers} are no run. Give neighbours in rising order, such as --layers 8-16.")
    return range(layers[0], layers[-1] + 1)


def refuse_options(names: Sequence[str]) -> None:
    """Options of the model that were given beside an encoder."""
    if names:
        raise InputError(
            f"The encoder is loaded, so its {' and '.join(names)} cannot change. "
            "Give that to `jaxdisc.Encoder`, or give `model` as a name."
        )


def layers_needed(identity: Identity) -> range:
    """The layers that must run to give the attention and the vectors of `identity`."""
    return range(max(identity.layers[-1], identity.vector_layer or 0) + 1)


def memory_for(model: str | os.PathLike[str], precision: str) -> AbstractContextManager[None]:
    """Explains a failed allocation. A store takes no parts of another precision."""
    smaller = "--precision bfloat16 or a smaller model" if precision == "float32" else "a smaller model"
    cure = f"Free some and run the command again: a build resumes. Or start anew with {smaller}."
    return memory_explained(f"for the model {os.fspath(model)}", cure)


@contextmanager
def progress_bar(parts: Sequence[Part], shown: bool) -> Iterator[Progress]:
    with IMPORTING:
        from tqdm.auto import tqdm

    tokens = sum(item.work for part in parts for item in part)
    start = time.perf_counter()
    with tqdm(total=tokens, desc="Attention", unit=" tokens", disable=not (shown and tokens)) as bar:
        yield bar.update
    if tokens:
        _log.info("Ran the model over %d tokens in %.1f s.", tokens, time.perf_counter() - start)


def _describe(encoder: Encoder, _: None) -> tuple[Identity, Tokeniser, dict[str, str]]:
    return encoder.identity, encoder._tokeniser, encoder._libraries


def _run_on_worker(encoder: Encoder, task: tuple[Identity, Part]) -> Matrices:
    identity, part = task
    if differences := encoder._starting_like(identity).identity.differences(identity):
        raise InputError(f"One worker has {'; '.join(differences)} as another has. Give all the same model files.")
    with _worker_busy:
        return merge_windows(part, encoder._pool(part), identity)
