"""Finding a checkpoint, on the Hub or in a folder, and reading its config and tokenizer."""

from __future__ import annotations

import glob
import json
import os
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import msgspec

from jaxdisc.import_lock import IMPORTING
from jaxdisc.models.backend import start_backend
from jaxdisc.models.checkpoint.hub import cached_commit, download
from jaxdisc.models.checkpoint.memo import Memo, library_state, source_state
from jaxdisc.models.checkpoint.tensors import WEIGHT_FILES, TensorFiles, shards_in
from jaxdisc.models.checkpoint.tokenizer import BareTokenizer, bare_arguments
from jaxdisc.models.outline import Definition, Outline
from jaxdisc_storage import InputError

if TYPE_CHECKING:
    from jaxdisc.models.network import Options

_SENTENCEPIECE_FILES = ["tokenizer.model", "sentencepiece.bpe.model", "sentencepiece.model", "spiece.model"]
_VOCABULARIES = ["tokenizer.json", "vocab.json", "vocab.txt", *_SENTENCEPIECE_FILES]
_TOKENIZER_FILES = [
    *_VOCABULARIES,
    "tokenizer_config.json",
    "merges.txt",
    "bpe.codes",
    "dict.txt",
    "added_tokens.json",
    "special_tokens_map.json",
]
_WEIGHT_ENDINGS = (".safetensors", ".bin", ".index.json")


@dataclass(frozen=True)
class Checkpoint:
    """Files come from the Hub as they are asked for, so that gigabytes are not fetched for a model that cannot run."""

    name: str  # the Hub name, or the folder's own name: never a path of this machine
    revision: str | None  # None for a folder
    folder: Path
    config: Any  # the values of transformers' config, with its defaults and aliases
    outline: Outline

    def definition(self, precision: str) -> Definition:
        """The same for every copy of the checkpoint."""
        return Definition(json.dumps(vars(self.config) | {"_name_or_path": ""}), precision)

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
        files = [path for path in self.folder.iterdir() if not path.name.endswith(_WEIGHT_ENDINGS)]
        libraries = map(library_state, ("transformers", "tokenizers"))
        return Memo(f"tokenizer of {self.folder.resolve()} by {__file__}", files, *libraries)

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
            reason = str(error)
            if "tiktoken" in reason:  # which transformers tries on any such file that SentencePiece refuses
                names = [name for name in _SENTENCEPIECE_FILES if (self.folder / name).is_file()]
                reason = f"{' or '.join(names)} is damaged, or is no SentencePiece model" if names else reason
            raise InputError(f"{self.folder}: its tokenizer does not load ({reason}). {cure}") from error

    def tensors(self) -> TensorFiles:
        for name in (name + ending for name in WEIGHT_FILES for ending in ("", ".index.json")):
            path = self.folder / name
            if not path.is_file():
                self._fetch([name])
            if path.is_file():
                if path.suffix == ".json" and (
                    lacking := [own for own in shards_in(path) if not (self.folder / own).is_file()]
                ):
                    self._fetch(list(map(glob.escape, lacking)))
                break
        return TensorFiles(self.folder, self.outline.prefixes, tied=getattr(self.config, "tie_word_embeddings", True))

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
    facts = library_state("transformers"), source_state()
    memo = Memo(f"config of {folder.resolve()} by {__file__}", [folder / "config.json"], *facts)
    if (known := memo.recall()) is None:
        memo.keep(known := _config_and_outline(folder, name))
    config, outline = SimpleNamespace(**known[0]), msgspec.convert(known[1], Outline)
    return Checkpoint(name if commit else folder.resolve().name, commit, folder, config, outline)


def require(folder: Path, config: Any, options: Options) -> None:
    """`options` holds the values that are implemented. Any other is refused."""
    with IMPORTING:
        from jaxdisc.models.families import FAMILIES
        from jaxdisc.models.network import Unsupported

    try:
        for option, implemented in options.items():
            if (value := getattr(config, option, implemented[0])) not in implemented:
                raise Unsupported(option, value, [None] if implemented[0] is None else implemented)
        FAMILIES[config.model_type].check(config)
    except Unsupported as error:
        raise InputError(f"{folder / 'config.json'} {error}") from None


def _config_and_outline(folder: Path, name: str) -> tuple[dict[str, Any], Outline]:
    with IMPORTING:
        from jaxdisc.models.families import COMMON_OPTIONS, FAMILIES, outline_of

    _check_type(folder, name, list(FAMILIES))
    theirs = _read_config(folder)
    aliases = {name: getattr(theirs, name) for name in theirs.attribute_map if hasattr(theirs, name)}
    values = json.loads(json.dumps(theirs.to_dict() | aliases, default=str))
    config = SimpleNamespace(**values)
    require(folder, config, {**COMMON_OPTIONS, **FAMILIES[config.model_type].OPTIONS})
    start_backend()
    return values, outline_of(config)


def _check_type(folder: Path, name: str, types: list[str]) -> None:
    path = folder / "config.json"
    cure = "Give --model a Hub name, or a folder written by transformers' `save_pretrained`."
    if not path.is_file():
        raise InputError(f"{name} has no config.json. {cure}")
    try:
        family = json.loads(path.read_bytes()).get("model_type")
    except (ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a model's config: {error}. {cure}") from error
    if family not in types:
        raise InputError(
            f"{name} is a model of type {family!r}, which jaxdisc does not run. Choose one of these types: "
            f"{', '.join(types)}. Or run it in its own library, and store its attention with "
            "`jaxdisc.build_from_attention` (docs/attention.md)."
        )


def _read_config(folder: Path) -> Any:
    try:
        with IMPORTING:  # as for the tokenizer
            from transformers import AutoConfig

            return AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # transformers has no one type for a bad config
        raise InputError(f"{folder / 'config.json'} is not valid: {error}. Correct it.") from error
