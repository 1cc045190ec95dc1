"""Train the model of which texts ask, and write jaxdisc/conversations/asking.npz.

python -m experiments.answers.train_asking DATA [--without CORPUS --out FILE]

The labels come free. A question had a mark, which the model never sees, or is among AMI's `questions`. An opening
starts a thread of Ubuntu IRC; in the other chats it breaks a silence and somebody else replies to it.
"""

from collections import Counter, defaultdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from experiments.answers.data import Record, records, speaker_numbers, spoken, texts
from experiments.answers.fitting import Weights, descend, new_layers
from experiments.measuring import command_line
from jaxdisc.conversations import asking, learnt
from jaxdisc.conversations.words import Words

CORPORA = {"irc_ubuntu": 1, "ami_topics": 1, "chat_telegram_ru": 1, "chat_slack_ja": 1, "chat_discord_pyscript": 2}
SPOKEN = "ami_topics"
ACTS = ("inf", "ass", "sug", "fra")  # to inform, assess or suggest, and a fragment
SHARES = (1, 0.5, 0.3, 2, *[0.4] * len(ACTS))  # of each output in the loss
WIDTH, STATES, HIDDEN = 24, 48, 32
TEXTS, TOKENS, LONGEST = 256, 4096, 200  # of a step; and tokens of a text
KEYS, EPOCHS, LEAST_SPEAKERS, SILENCE = 16_000, 5, 5, 1800
DECAY, HIDE, CONTEXT_STEPS = 0.6, 0.15, 6000
Log = tuple[str, Record, Words]  # the first is its corpus


def labels(corpus: str, record: Record, words: Words) -> np.ndarray:
    """(units, outputs), NaN where a unit teaches nothing."""
    units = record["edus"]
    found = np.full((len(units), len(SHARES)), np.nan, np.float32)
    length = words.count(words.is_word)
    found[:, 0] = words.marked
    if corpus == SPOKEN:
        found[:, 3] = np.isin(np.arange(len(units)), record["questions"])
        found[:, 4:] = np.array(record["acts"])[:, None] == np.array(ACTS)
        found[:, 1] = np.where(found[:, 3], np.nan, 0)
    else:
        parents = {link["y"]: link["x"] for link in record["relations"]}
        answered = {x for y, x in parents.items() if units[x]["speaker"] != units[y]["speaker"]}
        if corpus == "irc_ubuntu":
            for unit in record["labelled"]:
                found[unit, 1] = unit not in parents and length[unit] >= 5
            found[[unit["text"].startswith("===") or " has joined" in unit["text"] for unit in units]] = np.nan
        else:
            seconds = [datetime.fromisoformat(unit["time"]).timestamp() for unit in units]
            found[list(parents), 1] = 0
            for unit in answered - parents.keys():
                if seconds[unit] - seconds[unit - 1] > SILENCE and length[unit] >= 5:
                    found[unit, 1] = 1
    speakers = speaker_numbers(record)
    found[1:, 2] = (found[:-1, 3 if corpus == SPOKEN else 0] == 1) & (speakers[1:] != speakers[:-1])
    found[length <= words.marked] = np.nan  # "Yeah?" is told by its mark alone
    return found


def vocabulary(logs: list[Log]) -> np.ndarray:
    """The features that most people use, without those of names.

    A word is a name where somebody has it in theirs, unless it is common in a corpus in which nobody does.
    """
    speakers: dict[str, set[str]] = defaultdict(set)
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for corpus, record, words in logs:
        speakers[corpus].update(unit["speaker"] for unit in record["edus"] if corpus != SPOKEN)
        counts[corpus].update(words.hashes.tolist())
    own_names = {corpus: set(Words([*own, ""]).hashes.tolist()) for corpus, own in speakers.items()}
    plain = {
        word for c, own in counts.items() for word, count in own.items() if count >= 10 and word not in own_names[c]
    }
    names = list(set().union(*own_names.values()) - plain - {0})

    used: dict[str, set[int]] = defaultdict(set)
    for corpus, record, words in logs:
        hashes, starts = asking.features(words)
        is_name = np.isin(hashes[0], names)
        hashes[:, is_name] = hashes[3, np.roll(is_name, 1)] = 0
        for unit, own in zip(record["edus"], np.split(hashes, starts[1:], 1), strict=False):
            used[unit["speaker"] + record["id"][:6] * (corpus == SPOKEN)].update(own.flat)
    spread = Counter(key for own in used.values() for key in own)
    return np.array(sorted(key for key, people in spread.most_common(KEYS) if people >= LEAST_SPEAKERS), np.uint32)


def steps(examples: list[tuple[np.ndarray, np.ndarray]], random: np.random.Generator) -> Any:
    """Texts packed end to end, with a tenth of their features hidden."""
    waiting = list(random.permutation(len(examples)))
    while waiting:
        rows = np.zeros((4, TOKENS + 1), np.int32)
        owners, targets = np.full(TOKENS, TEXTS), np.full((TEXTS, len(SHARES)), np.nan, np.float32)
        starts, lengths = np.zeros(TEXTS, int), np.ones(TEXTS, int)
        at = 0
        for number in range(TEXTS):
            if not waiting or at + examples[waiting[-1]][0].shape[1] > TOKENS:
                break
            own, targets[number] = examples[waiting.pop()]
            starts[number], lengths[number] = at, own.shape[1]
            rows[:, at : at + own.shape[1]], owners[at : at + own.shape[1]] = own, number
            at += own.shape[1]
        rows[:, at] = rows[:, 0]
        yield rows * ((random.random(rows.shape) > HIDE) | (rows == rows[:, :1])), owners, starts, lengths, targets


def loss(weights: Any, rows: Any, owners: Any, starts: Any, lengths: Any, targets: Any) -> Any:
    states = asking.token_states(weights, rows, jnp)
    strongest = jax.ops.segment_max(jnp.maximum(states, 0), owners, TEXTS + 1, indices_are_sorted=True)[:TEXTS]
    logits = asking.text_logits(
        weights, strongest, states[starts + (lengths > 1)], states[starts + lengths - 1], lengths, jnp
    )
    losses = optax.sigmoid_binary_cross_entropy(logits, jnp.nan_to_num(targets))
    return jnp.where(jnp.isnan(targets), 0, losses * jnp.array([SHARES])).sum() / TEXTS


def text_model(logs: list[Log], lookup: learnt.Lookup, keys: int, random: np.random.Generator) -> Weights:
    examples = []
    for corpus, record, words in logs:
        hashes, starts = asking.features(words)
        rows = np.split(lookup(hashes.ravel()).reshape(hashes.shape), starts[1:], 1)
        for own, target in zip(rows, labels(corpus, record, words), strict=False):
            if not np.isnan(target[0]) and own.shape[1] <= LONGEST:
                examples += [(own, target)] * CORPORA[corpus]
    weights = new_layers("text", (3 * STATES + 1, HIDDEN, len(SHARES)), random)
    weights["embeddings"] = random.normal(0, 0.02, (keys + 1, WIDTH))
    weights["window"] = random.normal(0, 0.15, (3, WIDTH, STATES))
    count = EPOCHS * sum(1 for _ in steps(examples, random))
    return descend(loss, weights, (batch for _ in range(EPOCHS) for batch in steps(examples, random)), count, DECAY)


def train(data: Path, corpora: list[str]) -> Weights:
    logs = [(name, record, Words(texts(record))) for name in corpora for record in records(data, name, "train")]
    keys = vocabulary(logs)
    lookup = learnt.Lookup(keys)
    random = np.random.default_rng(0)

    # The context is learnt on logs that the model of texts has not seen.
    examples = defaultdict(list)
    for half in (0, 1):
        weights = text_model(logs[half::2], lookup, len(keys), random)
        for corpus, record, words in logs[1 - half :: 2]:
            targets, speakers = labels(corpus, record, words), speaker_numbers(record)
            logits = asking.read(words, (weights, lookup))
            if (seconds := spoken(record)) is None:
                examples["chat"].append(np.column_stack([targets[:, 0], asking.chat_cues(logits, speakers)]))
                continue
            for ends in (asking.ends_of(words), asking.ends_of(words) * 0):  # as transcribed, and without punctuation
                cues = asking.meeting_cues(logits, speakers, seconds, words.count(words.is_word), ends)
                examples["meeting"].append(np.column_stack([targets[:, 3], cues]))
    weights = {"keys": keys, **text_model(logs, lookup, len(keys), random)}
    for kind, parts in examples.items():
        rows = np.concatenate(parts)
        rows = rows[~np.isnan(rows[:, 0])]
        batches = ([rows[drawn]] for drawn in random.integers(len(rows), size=(CONTEXT_STEPS, 512)))
        layers = new_layers(kind, (rows.shape[1] - 1, 24, 1), random)
        weights |= descend(partial(context_loss, kind), layers, batches, CONTEXT_STEPS, 0.3)
    return weights


def context_loss(kind: str, weights: Any, rows: Any) -> Any:
    return optax.sigmoid_binary_cross_entropy(learnt.layers(weights, kind, rows[:, 1:], jnp)[:, 0], rows[:, 0]).mean()


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--without", metavar="CORPUS", help="to see how the model does in a language that it never saw")
    parser.add_argument("--out", type=Path, default=learnt.path_of("asking"), metavar="FILE")
    args = parser.parse_args()
    learnt.save(args.out, train(args.data, [name for name in CORPORA if name != args.without]))
