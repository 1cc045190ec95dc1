"""Train the model of where topics start, and write jaxdisc/conversations/topics.npz.

python -m experiments.answers.train_topics DATA

It learns from the committees, and from AMI in three forms: as acts, as whole turns without times, and as captions
without speakers.
"""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, vstack

from experiments.answers.data import Record, records, speaker_numbers, spoken, texts
from experiments.answers.fitting import Weights, descend, new_layers
from experiments.measuring import command_line
from jaxdisc.conversations import learnt, topics
from jaxdisc.conversations.topic_cues import cues, phrases_of
from jaxdisc.conversations.words import Words

FOLDS, LEAST_MEETINGS, PLAIN_WORD, KEYS, PENALTY = 5, 12, 24, 6000, 3.0
MEMBERS, HIDDEN, STEPS, DECAY, COMMITTEES, ROWS, NOISE = 6, 16, 3000, 0.5, 5, 1536, 0.3


class Meeting(NamedTuple):
    fold: int
    words: Words
    speakers: np.ndarray
    seconds: np.ndarray
    starts: np.ndarray
    weight: float


def forms(record: Record, fold: int) -> list[Meeting]:
    speakers, seconds, said = speaker_numbers(record), spoken(record), texts(record)
    starts = np.array(record["topics"])
    if seconds is None:
        return [Meeting(fold, Words(said), speakers, np.full(len(said), np.nan), starts[starts > 0], COMMITTEES)]

    def merged(firsts: np.ndarray, speakers: np.ndarray, seconds: np.ndarray, weight: float) -> Meeting:
        parts = [" ".join(part) for part in np.split(np.array(said, object), firsts[1:])]
        own = np.unique(np.searchsorted(firsts, starts, "right") - 1)
        return Meeting(fold, Words(parts), speakers[firsts], seconds[firsts], own[own > 0], weight)

    every = np.arange(len(said))
    turns = np.flatnonzero(np.diff(speakers, prepend=-1))
    return [
        merged(every, speakers, seconds, 1),
        merged(turns, speakers, seconds * np.nan, 0.7),
        merged(every[::2], speakers * 0, seconds, 0.3),
    ]


def vocabulary(every: list[Record]) -> np.ndarray:
    """The phrases that many meetings have, without the words of speakers' names. Most meetings have "the" or "Mr"."""
    said = [Words(texts(record)) for record in every]
    meetings = Counter(word for words in said for word in set(words.hashes.tolist()))
    names = Words(sorted({unit["speaker"] for record in every for unit in record["edus"]})).hashes
    names = names[[meetings[word] < PLAIN_WORD for word in names.tolist()]]
    spread: Counter[int] = Counter()
    random = np.random.default_rng(0)
    for words in said:
        is_name = np.isin(words.hashes, names)
        words.hashes[is_name] = random.integers(2**32, size=is_name.sum())
        spread.update(set(phrases_of(words)[0].tolist()))
    return np.array(sorted(key for key, count in spread.most_common(KEYS) if count >= LEAST_MEETINGS), np.uint32)


def phrase_weights(meetings: list[Meeting], lookup: learnt.Lookup, keys: int) -> np.ndarray:
    """(keys + 1, 2): logistic regressions for a topic's first unit, and for the unit before it."""
    blocks, targets = [], []
    for meeting in meetings:
        hashes, owners = phrases_of(meeting.words)
        rows, units = lookup(hashes), len(meeting.speakers)
        values = (rows > 0) / np.bincount(owners)[owners] ** 0.25
        blocks.append(csr_array((values, (owners, rows)), (units, keys + 1)))
        targets.append([np.isin(np.arange(units) + step, meeting.starts) for step in (0, 1)])
    inputs, wanted = vstack(blocks), np.concatenate(targets, 1).T

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat[2:].reshape(-1, 2)
        logits = inputs @ weights + flat[:2] - 4
        errors = learnt.sigmoid(logits) - wanted
        value = (np.logaddexp(0, logits) - wanted * logits).sum() + PENALTY * (weights**2).sum() / 2
        return value, np.append(errors.sum(0), inputs.T @ errors + PENALTY * weights)

    found = minimize(loss, np.zeros(2 * keys + 4), jac=True, method="L-BFGS-B", options={"maxiter": 40})
    return found.x[2:].reshape(-1, 2)


def loss(weights: Any, inputs: Any, inside: Any, targets: Any) -> Any:
    """Each true start is drawn from the units by a softmax, and may lie a unit off."""
    logits = learnt.layers(weights, "start", inputs, jnp)[:, 0]
    chances = jax.nn.softmax(jnp.where(inside, logits, -1e9))
    near = jnp.convolve(chances, jnp.array([0.15, 0.3, 1, 0.3, 0.15]), "same")
    return -(targets * jnp.log(near + 1e-9)).sum() / targets.sum()


def train(data: Path) -> Weights:
    every = [record for corpus in ("ami_topics", "committee_topics") for record in records(data, corpus, "train")]
    by_record = [forms(record, number // 4 % FOLDS) for number, record in enumerate(every)]
    meetings = [meeting for own in by_record for meeting in own if len(meeting.starts)]
    keys = vocabulary(every)
    lookup = learnt.Lookup(keys)
    teaching = [meeting for meeting in meetings if meeting.weight >= 0.5]

    # The wording of each meeting is scored by weights that have not seen it.
    held_out = [phrase_weights([m for m in teaching if m.fold != fold], lookup, len(keys)) for fold in range(FOLDS)]
    examples = []
    for meeting in meetings:
        wording = topics.wording(meeting.words, ({"phrases": held_out[meeting.fold]}, lookup))
        inputs = cues(meeting.words, meeting.speakers, meeting.seconds, wording)[:ROWS]
        rows = np.arange(ROWS)
        padded = np.pad(inputs, ((0, ROWS - len(inputs)), (0, 0)))
        examples.append((padded, (rows > 0) & (rows < len(inputs)), np.isin(rows, meeting.starts).astype(np.float32)))

    random = np.random.default_rng(0)
    shares = np.array([meeting.weight for meeting in meetings])
    noise = random.normal(0, NOISE, (2 * ROWS, examples[0][0].shape[1])).astype(np.float32)
    members = []
    for _ in range(MEMBERS):
        drawn = (examples[number] for number in random.choice(len(examples), STEPS, p=shares / shares.sum()))
        batches = ((inputs + noise[random.integers(ROWS) :][:ROWS], *rest) for inputs, *rest in drawn)
        weights = {name: 0.3 * own for name, own in new_layers("start", (noise.shape[1], HIDDEN, 1), random).items()}
        members.append(descend(loss, weights, batches, STEPS, DECAY))

    # Networks side by side are one, whose output is their mean.
    joined = {
        f"start_{part}": np.concatenate([m[f"start_{part}"] for m in members], axis)
        for part, axis in (("hidden", 1), ("hidden_bias", 0), ("out", 0))
    }
    joined["start_out"] /= len(members)
    return {"keys": keys, "phrases": np.mean(held_out, 0), "start_out_bias": np.zeros(1), **joined}


if __name__ == "__main__":
    learnt.save(learnt.path_of("topics"), train(command_line(__doc__).parse_args().data))
