"""The model that is fine-tuned, from its checkpoint to a Hugging Face folder."""

import copy
import json
import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import jax.numpy as jnp
import numpy as np
from flax import nnx

from jaxdisc.models import bart_seq2seq
from jaxdisc.models.bart import BartEncoder
from jaxdisc.models.bart_seq2seq import Bart
from jaxdisc.models.checkpoint.find import find_checkpoint, require
from jaxdisc.models.checkpoint.load import digest_of, load_tensors
from jaxdisc.models.families import FAMILIES
from jaxdisc.models.layers import Dtypes
from jaxdisc.models.network import named_parameters
from jaxdisc_storage import InputError
from jaxdisc_storage.atomic import written_whole

_BIAS = "final_logits_bias"
_GENERATION_IDS = ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id")


class OrderingModel:
    """A BART or LED checkpoint with its config and tokenizer. The weights are read only by `load`."""

    def __init__(self, name: str | os.PathLike[str]) -> None:
        self.checkpoint = find_checkpoint(name)
        self.config = self.checkpoint.read_config()
        family = FAMILIES[self.config.model_type]
        if not issubclass(family, BartEncoder):
            raise InputError(
                f"{self.checkpoint.name} is a model of type {self.config.model_type!r}, and sentence ordering needs an "
                "encoder with a decoder. Choose one of type bart or led, such as facebook/bart-base."
            )
        require(self.checkpoint.folder, self.checkpoint.config, bart_seq2seq.OPTIONS)

        self._family = family
        self.weight_names = bart_seq2seq.weight_names(family)
        self.tokenizer = self.checkpoint.read_tokenizer()
        self.max_tokens = family.max_tokens(self.config)

    def load(self, precision: str, remat: bool, rng: np.random.Generator) -> tuple[Bart, str]:
        """The network, with a row for every token that the tokenizer now has, and the checkpoint's digest."""
        config = self.config
        files = self.checkpoint.tensors()
        dtypes = Dtypes(weights=jnp.dtype("float32"), products=jnp.dtype(precision))
        network = nnx.eval_shape(lambda: Bart(self._family, config, dtypes, remat, nnx.Rngs(0)))
        named = named_parameters(network, self.weight_names)
        loaded = load_tensors({tensor: len(own) for tensor, own in named.items()}, files.read, "float32", hashed=1)
        for tensor, parameters in named.items():
            for parameter, array in zip(parameters, loaded[tensor].arrays, strict=True):
                parameter.set_value(array)
        digest = digest_of(own.hashes[-1] for own in loaded.values())
        # LED's weights for global attention are not trained, since no token has it. They are saved as they came.
        self._untouched = {name: files.read([name]) for name in files if "_global." in name}

        added = max(len(self.tokenizer) - config.vocab_size, 0)
        table = np.asarray(network.encoder.tokens.embedding[...])
        # As far apart as real words are: markers that start out alike cannot be told apart for a long time.
        new = rng.normal(table.mean(0), table.std(0), (added, config.d_model)).astype(np.float32)
        network.encoder.tokens.embedding.set_value(jnp.asarray(np.concatenate([table, new])))

        shape = (1, config.vocab_size)
        bias = files.read([_BIAS], shape) if _BIAS in files else np.zeros(shape, np.float32)
        network.logit_bias.set_value(jnp.asarray(np.pad(bias, [(0, 0), (0, added)])))
        return network, digest

    def save(self, network: Bart, folder: Path, *, sync: bool = True) -> None:
        """Each file is written whole, and config.json last: until it is there, nothing takes the folder for a model.

        Without `sync`, as for a copy that is soon removed, it does not wait for the disk.
        """
        folder.mkdir(parents=True, exist_ok=True)
        named = self._untouched | {
            tensor.names[0].format(layer): np.asarray(parameter[...])
            for tensor, parameters in named_parameters(network, self.weight_names).items()
            for layer, parameter in enumerate(parameters)
        }
        tensors = {self._family.PREFIXES[0] + name: value for name, value in named.items()}
        tensors[_BIAS] = np.asarray(network.logit_bias[...])
        with written_whole(folder / "model.safetensors", follow_links=False, sync=sync) as file:
            write_safetensors(tensors, file)

        for name, content in (self._tokenizer_files() | self._config_files(network)).items():
            (folder / name).parent.mkdir(exist_ok=True)
            with written_whole(folder / name, follow_links=False, sync=sync) as file:
                file.write(content)

    def _tokenizer_files(self) -> dict[str, bytes]:
        with TemporaryDirectory(prefix="jaxdisc-") as folder:
            self.tokenizer.save_pretrained(folder)
            paths = filter(Path.is_file, Path(folder).rglob("*"))
            return {str(path.relative_to(folder)): path.read_bytes() for path in paths}

    def _config_files(self, network: Bart) -> dict[str, bytes]:
        config = copy.copy(self.config)
        config.vocab_size = network.logit_bias.shape[1]
        config.architectures = [self._family.GENERATOR]
        config.dtype = "float32"
        # The first model's settings, such as a summary's least length, would keep this one from answering.
        config.task_specific_params = None
        generation = {name: getattr(config, name) for name in _GENERATION_IDS} | {"max_length": 256}
        return {
            "generation_config.json": json.dumps(generation, indent=2).encode(),
            "config.json": config.to_json_string().encode(),
        }


def write_safetensors(tensors: Mapping[str, np.ndarray], file: BinaryIO) -> None:
    """Write float32 tensors one at a time. The library takes no open file, and its bytes would be a second copy."""
    names = sorted(tensors)
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    offset = 0
    for name in names:
        end = offset + 4 * tensors[name].size
        header[name] = {"dtype": "F32", "shape": tensors[name].shape, "data_offsets": (offset, end)}
        offset = end

    encoded = json.dumps(header, separators=(",", ":")).encode()
    encoded += b" " * (-len(encoded) % 8)  # so that the tensors are aligned
    file.write(len(encoded).to_bytes(8, "little") + encoded)
    for name in names:
        file.write(np.ascontiguousarray(tensors[name], "<f4").data)
