"""Does a fine-tuned model's attention find more links when it reads the markers that it was trained with?

python -m experiments.studies.markers DATA [RUN]

Scores RUN of `experiments.studies.ordering` on STAC's dev split, with the dialogues in their true order: as `build`
shows them, and as training does. It runs the model in PyTorch, through `build_from_attention`.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import jaxdisc
from experiments.measuring import command_line, save
from experiments.stores import READINGS
from experiments.studies import ordering

MARKER = -1  # stands for a unit's marker until its place in the window is known


def with_markers(folder: Path, corpus: Path, out: Path) -> jaxdisc.Store:
    """A marker belongs to its unit, and the tokens around the dialogue to none."""
    import torch
    from transformers import AutoTokenizer, BartModel

    encoder = BartModel.from_pretrained(folder, attn_implementation="eager").encoder
    tokenizer = AutoTokenizer.from_pretrained(folder)
    markers = sorted(id for token, id in tokenizer.get_added_vocab().items() if token.startswith("<S"))
    opening, closing = map(tokenizer.convert_tokens_to_ids, (["<s>", "[shuffled]"], ["[orig]", "</s>"]))

    def tokenise(text: str) -> list[int]:
        return [MARKER, *tokenizer(" " + text.lstrip(), add_special_tokens=False, split_special_tokens=True).input_ids]

    @torch.no_grad()
    def attention(ids: list[int]) -> list[Any]:
        places = np.minimum(np.cumsum(np.equal(ids, MARKER)), len(markers)) - 1
        marked = np.where(np.equal(ids, MARKER), np.take(markers, places), ids).tolist()
        layers = encoder(torch.tensor([opening + marked + closing]), output_attentions=True).attentions
        return [layer[..., 2:-2, 2:-2] for layer in layers]

    return jaxdisc.build_from_attention(attention, tokenise, corpus, out=out, name="with markers", window=1020)


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("run", nargs="?", default=ordering.DEFAULT_RUN, metavar="RUN", help="default: %(default)s")
    args = parser.parse_args()
    tuned = ordering.train(args.run, args.data)["out"]
    with TemporaryDirectory() as scratch:
        stores = {
            "plain": ordering.store_of(args.data, tuned),
            "markers": with_markers(Path(tuned), args.data / "stac/dev.json", Path(scratch)),
        }
        found = {
            name: jaxdisc.compare(list(stores.values()), "dev", sizes=(), **how).to_dict()["stores"]
            for name, how in READINGS.items()
        }
    kept = {
        reading: {
            name: {key: side[key] for key in ("results", "from_first")}
            for name, side in zip(stores, sides, strict=True)
        }
        for reading, sides in found.items()
    }
    save("markers", {"run": args.run, "split": "dev", **kept})
