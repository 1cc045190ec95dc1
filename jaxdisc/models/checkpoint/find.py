"""Finding a checkpoint, on the Hub or in a folder, and reading its config and tokenizer."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from jaxdisc.import_lock import IMPORTING
from jaxdisc.models.bart import BartEncoder, LedEncoder
from jaxdisc.models.bert import Bert, Roberta
from jaxdisc.models.checkpoint.hub import cached_commit, download
from jaxdisc.models.checkpoint.memo import Memo
from jaxdisc.models.checkpoint.tensors import WEIGHT_FILES, TensorFiles
from jaxdisc.models.checkpoint.tokenizer import BareTokenizer, bare_arguments
from jaxdisc.models.gpt2 import Gpt2
from jaxdisc.models.llama import Llama
from jaxdisc.models.network import Network, Options, Unsupported
from jaxdisc_storage import InputError

# By the `model_type` of a config.
FAMILIES: dict[str, type[Network]] = {
    "bart": BartEncoder,
    "led": LedEncoder,
    "bert": Bert,
    "roberta": Roberta,
    "xlm-roberta": Roberta,
    "gpt2": Gpt2,
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3"), Llama),
}

# What no family implements. `auto_map` names a checkpoint's own code, which may compute anything.
COMMON_OPTIONS: Options = {"quantization_config": (None,), "auto_map": (None, {}), "pruned_heads": (None, {})}

_VOCABULARIES = ["tokenizer.json", "vocab.json", "vocab.txt", "tokenizer.model", "sentencepiece.bpe.model"]
_TOKENIZER_FILES = [
    *_VOCABULARIES,
    "tokenizer_config.json",
    "merges.txt",
    "bpe.codes",
    "added_tokens.json",
    "special_tokens_map.json",
]
_WEIGHT_PATTERNS = [name.replace(".", "*.") + "*" for name in WEIGHT_FILES]


@dataclass(frozen=True)
class Checkpoint:
    """Files come from the Hub as they are asked for, so that gigabytes are not fetched for a model that cannot run."""

    name: str  # the Hub name, or the folder's own name: never a path of this machine
    revision: str | None  # None for a folder
    folder: Path
    config: Any  # the values of transformers' config, with its defaults and aliases
    family: type[Network]

    def require(self, options: Options) -> None:
        """`options` holds the values that are implemented. Any other is refused."""
        try:
            for option, implemented in options.items():
                if (value := getattr(self.config, option, implemented[0])) not in implemented:
                    raise Unsupported(option, value, [None] if implemented[0] is None else implemented)
            self.family.check(self.config)
        except Unsupported as error:
            raise InputError(f"{self.folder / 'config.json'} {error}") from None

    def read_config(self) -> Any:
        """Transformers' own, which can be saved."""
        return _read_config(self.folder)

    def bare_tokenizer(self) -> Any:
        """One that gives the ids of `read_tokenizer`, and from the second time on needs no transformers if it can."""
        if (arguments := self._tokenizer_memo().recall()) is None:
            self._fetch(_TOKENIZER_FILES)
            memo = self._tokenizer_memo()
            tokenizer = self._read_tokenizer()
            if (arguments := bare_arguments(tokenizer)) is None:
                return tokenizer
            memo.keep(arguments)
        return BareTokenizer(**arguments)

    def read_tokenizer(self) -> Any:
        """Transformers' own."""
        self._fetch(_TOKENIZER_FILES)
        return self._read_tokenizer()

    def _tokenizer_memo(self) -> Memo:
        files = [path for path in self.folder.iterdir() if not any(map(path.match, _WEIGHT_PATTERNS))]
        return Memo(f"tokenizer of {self.folder.resolve()}", files, version("transformers"), version("tokenizers"))

    def _read_tokenizer(self) -> Any:
        cure = "Save the model's tokenizer there with `tokenizer.save_pretrained`."
        # Without these files transformers makes a tokenizer with no words, and says nothing.
        if not any((self.folder / name).is_file() for name in _VOCABULARIES):
            raise InputError(f"{self.folder} has none of {', '.join(_VOCABULARIES)}. {cure}")
        try:
            with IMPORTING:  # transformers imports the model's own module within the call
                from transformers import AutoTokenizer

                return AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False)
        except Exception as error:  # the tokenizers library raises bare Exceptions
            raise InputError(f"{self.folder}: its tokenizer does not load ({error}). {cure}") from error

    def tensors(self) -> TensorFiles:
        for pattern in _WEIGHT_PATTERNS:
            if not (self.folder / WEIGHT_FILES[0]).is_file():  # which holds them all
                self._fetch([pattern])
            if any(self.folder.glob(pattern)):
                break
        return TensorFiles(self.folder, self.family.PREFIXES, tied=getattr(self.config, "tie_word_embeddings", True))

    def _fetch(self, files: list[str]) -> None:
        if self.revision is not None:
            download(self.name, self.revision, files)


def find_checkpoint(model: str | os.PathLike[str], revision: str | None = None) -> Checkpoint:
    """The folder `model`, or else the Hub's model of that name at a branch, tag or commit, downloaded once."""
    name = os.fspath(model)
    folder = Path(model)
    commit = None
    if not folder.is_dir():
        folder = cached_commit(name, revision) or download(name, revision, [])
        commit = folder.name
    elif revision is not None:
        raise InputError(f"{name} is a folder, which has no revisions. Leave out --revision, or give a Hub name.")
    family = _family(folder, name)
    checkpoint = Checkpoint(name if commit else folder.resolve().name, commit, folder, _config(folder), family)
    checkpoint.require({**COMMON_OPTIONS, **family.OPTIONS})
    return checkpoint


def _family(folder: Path, name: str) -> type[Network]:
    path = folder / "config.json"
    cure = "Give --model a Hub name, or a folder written by transformers' `save_pretrained`."
    if not path.is_file():
        raise InputError(f"{name} has no config.json. {cure}")
    try:
        family = json.loads(path.read_bytes()).get("model_type")
    except (ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a model's config: {error}. {cure}") from error
    if not isinstance(family, str) or family not in FAMILIES:
        raise InputError(
            f"{name} is a model of type {family!r}, which jaxdisc does not run. Choose one of these types: "
            f"{', '.join(FAMILIES)}. Or run it in its own library, and store its attention with "
            "`jaxdisc.build_from_attention` (docs/attention.md)."
        )
    return FAMILIES[family]


def _config(folder: Path) -> SimpleNamespace:
    memo = Memo(f"config of {folder.resolve()}", [folder / "config.json"], version("transformers"))
    if (values := memo.recall()) is None:
        config = _read_config(folder)
        aliases = {name: getattr(config, name) for name in config.attribute_map if hasattr(config, name)}
        values = json.loads(json.dumps(config.to_dict() | aliases, default=str))
        memo.keep(values)
    return SimpleNamespace(**values)


def _read_config(folder: Path) -> Any:
    try:
        with IMPORTING:  # as for the tokenizer
            from transformers import AutoConfig

            return AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # transformers has no one type for a bad config
        raise InputError(f"{folder / 'config.json'} is not valid: {error}. Correct it.") from error
