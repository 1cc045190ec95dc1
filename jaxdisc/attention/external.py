"""`build_from_attention`: a store from a model that runs somewhere else."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jaxdisc import defaults
from jaxdisc.attention.build import fill_store, read_for_store
from jaxdisc.attention.encoder import BaseEncoder, Part
from jaxdisc.attention.packing import MAX_WIDTH
from jaxdisc.attention.tokens import Tokeniser, check_template
from jaxdisc.attention.windows import PooledWindow
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus
from jaxdisc.wording import check_at_least
from jaxdisc_storage import Identity, InputError, Store
from jaxdisc_storage.documents import digest

_PROBE = "spk1: hello there"
_CURE = "Return (layers, heads, tokens, tokens), or one (heads, tokens, tokens) or (1, heads, tokens, tokens) a layer."


def build_from_attention(
    attention: Callable[[list[int]], Any],
    tokenizer: Any,
    corpus: Corpus | None = None,
    *,
    out: str | os.PathLike[str],
    name: str,
    window: int = MAX_WIDTH,
    template: str = defaults.TEMPLATE,
    input_format: str | InputFormat | None = None,
    progress: bool = True,
) -> Store:
    """As `build`, with a function for the model. One whose tokens never look ahead is taken as causal.

    Args:
        attention: From up to `window` token ids to their attention: (layers, heads, queries, keys), or a sequence
            with one array a layer, as transformers gives it.
        tokenizer: One of transformers', or any function from a text to its ids.
        name: Stands for the weights: a store is resumed or added to under the same name.
        window: The most tokens that the model reads at once.
        corpus, out, template, input_format, progress: As for `build`.

    Returns:
        The store, which has no unit vectors.
    """
    check_at_least(16, window=window)
    check_template(template)
    dialogues = read_for_store(corpus, input_format, out)
    return fill_store(out, dialogues, ExternalEncoder(attention, tokenizer, name, window, template), progress)


class ExternalEncoder(BaseEncoder):
    """Pools, in NumPy, the attention that a user's function gives."""

    def __init__(
        self, attention: Callable[[list[int]], Any], tokenizer: Any, name: str, window: int, template: str
    ) -> None:
        (probe,) = Tokeniser(name, tokenizer, causal=False).ids([_PROBE])
        layers = list(_layers(attention, probe, name))
        causal = not any(np.triu(layer, 1).any() for layer in layers)
        self._tokeniser = Tokeniser(name, tokenizer, causal)
        self.identity = Identity(
            model=name,
            revision=None,
            weights=digest(name),
            template=template,
            precision="unknown",
            window=window,
            causal=causal,
            layers=tuple(range(len(layers))),
            heads=len(layers[0]),
            start_token=self._tokeniser.gives_start_token(),
        )
        self._attention = attention
        self._libraries = {}

    def _pool(self, part: Part) -> Iterator[PooledWindow]:
        name = self.identity.model
        depth = len(self.identity.layers)
        for number, item in enumerate(part):
            for window in item.windows:
                ids, owners = item.window_ids(window)
                members = (owners == np.arange(len(window))[:, None]).astype(np.float32)
                pool = members / members.sum(1, keepdims=True)
                pooled = [pool @ layer @ pool.T for layer in _layers(self._attention, ids.tolist(), name)]
                if [len(layer) for layer in pooled] != [self.identity.heads] * depth:
                    raise InputError(
                        f"The attention of {name} for {item.dialogue.key!r} does not have {depth} layers of "
                        f"{self.identity.heads} heads. Return the same layers each time, all with the same number "
                        "of heads."
                    )
                yield PooledWindow(number, window, np.stack(pooled))


def _layers(attention: Callable[[list[int]], Any], ids: list[int], name: str) -> Iterator[np.ndarray]:
    """Each layer's (heads, tokens, tokens)."""
    given = attention(ids)
    if given is None or not len(given) or given[0] is None:
        raise InputError(f'{name} gave no attention. {_CURE} In transformers, set attn_implementation="eager".')
    for layer in given:
        try:
            values = np.asarray(layer, np.float32)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"NumPy cannot read the attention of {name} ({error}). In PyTorch, use `.detach().float().cpu()`."
            ) from error
        if values.shape[-2:] != (len(ids), len(ids)) or values.ndim < 3 or values.shape[:-3] not in ((), (1,)):
            raise InputError(f"For {len(ids)} tokens, {name} gave a layer of shape {values.shape}. {_CURE}")
        yield values.reshape(values.shape[-3:])
