"""The attention pass of a BART in ONNX Runtime, with the pooling inside its graph: the benchmark's fastest peer.

python -m experiments.benchmarks.onnx_pass FOLDER --export MODEL
python -m experiments.benchmarks.onnx_pass FOLDER CORPUS ... --out FILE.npz [--batch-tokens N] [--eight-bit]

The first writes the graph to FOLDER, also with 8-bit products. The second runs one,
importing neither PyTorch nor transformers.
"""

import argparse
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import jaxdisc
from experiments.benchmarks.pytorch_pass import pooled_by, pooling_model

_AXES = {
    "ids": {0: "rows", 1: "tokens"},
    "mask": {0: "rows", 1: "tokens"},
    "pool": {0: "rows", 2: "units", 3: "tokens"},
}
_CONFIG = ("model_type", "num_hidden_layers", "num_attention_heads", "max_position_embeddings")


def export(name: str, folder: Path) -> None:
    """The graph lacks what the attention does not need, such as the end of the last layer."""
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoTokenizer

    model = pooling_model(name)
    folder.mkdir(parents=True, exist_ok=True)
    AutoTokenizer.from_pretrained(name).backend_tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps({key: getattr(model.config, key) for key in _CONFIG}))

    mask = torch.ones(2, 9, dtype=torch.int64).tril(7)  # with padding, or tracing would leave the mask out
    example = (mask + 4, mask, torch.ones(2, 1, 3, 9))
    with warnings.catch_warnings(action="ignore"):  # of tracing
        torch.onnx.export(
            model, example, folder / "model.onnx", input_names=list(_AXES), dynamic_axes=_AXES, dynamo=False
        )
    quantize_dynamic(folder / "model.onnx", folder / "8-bit.onnx", op_types_to_quantize=["MatMul"], per_channel=True)


class Tokenizer:
    """As much of transformers' as `pooled_by` needs."""

    def __init__(self, path: Path) -> None:
        import tokenizers

        self._backend = tokenizers.Tokenizer.from_file(str(path))
        self._backend.encode_special_tokens = True
        self.cls_token_id, self.sep_token_id = self._backend.encode("").ids
        self.pad_token_id = self._backend.token_to_id("<pad>")

    def __call__(self, texts: list[str], **_: Any) -> dict[str, list[list[int]]]:
        return {"input_ids": [text.ids for text in self._backend.encode_batch(texts, add_special_tokens=False)]}


def pooled_attention(
    dialogues: Sequence[jaxdisc.Dialogue], folder: Path, batch_tokens: int, eight_bit: bool = False
) -> dict[str, np.ndarray]:
    import onnxruntime

    graph = folder / ("8-bit.onnx" if eight_bit else "model.onnx")
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    config = SimpleNamespace(**json.loads((folder / "config.json").read_text()))

    def run(*arrays: np.ndarray) -> np.ndarray:
        return session.run(None, dict(zip(_AXES, arrays, strict=True)))[0]

    return pooled_by(run, dialogues, Tokenizer(folder / "tokenizer.json"), config, batch_tokens)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("corpus", nargs="*")
    parser.add_argument("--export", metavar="MODEL")
    parser.add_argument("--out")
    parser.add_argument("--batch-tokens", type=int, default=1024)
    parser.add_argument("--eight-bit", action="store_true")
    args = parser.parse_args()
    if args.export:
        export(args.export, args.folder)
    else:
        dialogues = jaxdisc.read_corpus(args.corpus)
        arrays: dict[str, Any] = pooled_attention(dialogues, args.folder, args.batch_tokens, args.eight_bit)
        np.savez(args.out, **arrays)
