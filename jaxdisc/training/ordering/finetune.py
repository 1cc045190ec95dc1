"""`finetune`: a corpus and a BART or LED in, a Hugging Face folder out."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm.auto import tqdm

from jaxdisc import defaults
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, Source, sources_of
from jaxdisc.import_lock import IMPORTING
from jaxdisc.models.backend import start_backend
from jaxdisc.training.ordering.data import hold_out, read_splits, watched
from jaxdisc.training.ordering.examples import Example, OrderingTask, batches
from jaxdisc.training.ordering.recipe import Recipe
from jaxdisc.training.ordering.run_folder import RunFolder
from jaxdisc.training.ordering.summary import Summary, curve_cells, epoch_cells
from jaxdisc.wording import check_at_least
from jaxdisc_storage import Dialogue, InputError
from jaxdisc_storage.atomic import alone_in, check_output_folder, written_whole
from jaxdisc_storage.manifest import digest

if TYPE_CHECKING:  # it imports JAX
    from jaxdisc.training.ordering.step import Trainer


def finetune(
    corpus: Corpus,
    *,
    out: str | os.PathLike[str],
    model: str | os.PathLike[str] = defaults.MODEL,
    epochs: int = defaults.EPOCHS,
    shuffles: int = defaults.SHUFFLES,
    max_steps: int | None = None,
    learning_rate: float = defaults.LEARNING_RATE,
    batch_size: int = defaults.BATCH_SIZE,
    seed: int = 0,
    precision: str = "float32",
    freeze_embeddings: bool = False,
    markers_only: bool = False,
    micro_batch_tokens: int | None = None,
    remat: bool = False,
    checkpoint_minutes: float = 10,
    watch_every: int | None = None,
    pause_at: int | None = None,
    input_format: str | InputFormat | None = None,
    progress: bool = True,
) -> Summary:
    """Teach a model to put shuffled dialogues back in order. The same call resumes a run that was stopped.

    The defaults are the paper's recipe.

    Args:
        corpus: The dialogues, which need no links. It trains on train, or on a single file, and validates on dev.
        out: The folder for the run, which ends as a Hugging Face model.
        model: The BART or LED to start from: a name on the Hub, or a folder.
        epochs: Passes over the training dialogues.
        shuffles: Of each dialogue in an epoch.
        max_steps: Stop early. The learning rate then decays over these steps.
        learning_rate: Of the first step. It decays linearly to 0.
        batch_size: Dialogues a step.
        seed: Of the shuffles, their order, dropout, the markers' embeddings and the held-out share.
        precision: Of the products, `float32` or `bfloat16`. Weights stay float32.
        freeze_embeddings: Of the embeddings of tokens, train only the new markers'.
        markers_only: Take the softmax over the tokens that an answer can hold, and not over the vocabulary.
        micro_batch_tokens: Tokens on a device at once: by default 1,024 on a CPU, and 8,192 elsewhere.
        remat: Compute each layer's activations again instead of keeping them.
        checkpoint_minutes: Time between checkpoints.
        watch_every: Steps between two scorings of the heads, on the links of dev and of a sample of train.
        pause_at: Return after this step, with its model in `out/step-N`. A call with a later step, or none, goes on.
        input_format: How to read `corpus`, as for `read_corpus`.
        progress: Show a progress bar, and each epoch's scores.

    Returns:
        The run's `settings`, in `epochs` the validation scores after each, and in `curve` the heads' scores.

    >>> summary = finetune("stac/", model="facebook/bart-base", out="so-stac")  # doctest: +SKIP
    """
    recipe = Recipe(
        epochs, shuffles, max_steps, learning_rate, batch_size, seed, precision, freeze_embeddings, markers_only
    )
    check_at_least(1, watch_every=1 if watch_every is None else watch_every)
    check_at_least(1, pause_at=1 if pause_at is None else pause_at)
    check_at_least(1, micro_batch_tokens=1 if micro_batch_tokens is None else micro_batch_tokens)
    sources = sources_of(corpus)
    train, dev = read_splits(sources, input_format)
    folder = RunFolder(out)
    check_output_folder(out)

    # Seconds of imports, which bad input should not have to wait for.
    with IMPORTING:
        from jaxdisc.models.processor import warn_if_slow
        from jaxdisc.training.optimiser import learning_rates
        from jaxdisc.training.ordering.heads import best_heads
        from jaxdisc.training.ordering.model import OrderingModel
        from jaxdisc.training.ordering.step import Trainer, memory_errors_explained
        from jaxdisc.training.ordering.validation import validate

    start_backend()
    ordering_model = OrderingModel(model)
    task = OrderingTask(ordering_model.tokenizer, ordering_model.config, ordering_model.max_tokens)
    training, validation = hold_out(task.usable(train), task.usable(dev), recipe)
    watched_splits = watched(training, validation) if watch_every else {}
    task.add_markers(max(len(dialogue.units) for dialogue in training + validation))
    warn_if_slow(precision)
    with memory_errors_explained():
        network, weights_digest = ordering_model.load(precision, remat, recipe.rng("new tokens"))

    steps = recipe.steps(len(training))
    settings = {
        "model": ordering_model.checkpoint.name,
        "revision": ordering_model.checkpoint.revision,
        "weights": weights_digest,
        **asdict(recipe),
        "steps": steps,
        **_describe_data(sources, training, validation),
    }
    last_step = min(pause_at or steps, steps)
    paused_at = last_step if last_step < steps else None

    def summarise() -> Summary:
        return Summary(
            out=str(folder.model_path(last_step) if paused_at else out),
            settings=settings,
            epochs=folder.epochs(last_step),
            curve=folder.curve(last_step),
            paused_at=paused_at,
        )

    with alone_in(folder.path), memory_errors_explained():
        folder.begin(settings)
        if folder.has_model(last_step):
            return summarise()
        if last_step < folder.step:
            raise InputError(
                f"{folder.path} holds a run at step {folder.step}, which kept no model of step {last_step}. It was "
                "left as it is. Choose a later --pause-at or none, or a new --out path."
            )

        trainer = Trainer(
            network,
            ordering_model.config.decoder_start_token_id,
            micro_batch_tokens,
            trained_ids=task.new_tokens if freeze_embeddings else None,
            among=task.answer_tokens if markers_only else None,
        )
        del network  # on a GPU, the trainer's is a copy
        if folder.step:
            trainer.restore(folder.restore)
        _train(
            trainer,
            islice(batches(task, training, recipe, folder.step), last_step - folder.step),
            folder,
            lambda: validate(trainer.network, ordering_model, task, validation, recipe, folder.scratch),
            lambda: best_heads(trainer.network, ordering_model, watched_splits, precision, folder.scratch),
            watched_steps={*range(0, steps, watch_every), last_step} if watch_every else set(),
            pause_at=paused_at,
            rates=[learning_rate * share for share in learning_rates(1.0, steps).tolist()],
            steps_an_epoch=recipe.steps_an_epoch(len(training)),
            checkpoint_seconds=60 * checkpoint_minutes,
            progress=progress,
        )

        summary = summarise()
        model_path = folder.model_path(last_step)
        model_path.mkdir(exist_ok=True)
        with written_whole(model_path / "README.md", follow_links=False) as file:
            file.write(summary.card().encode())
        ordering_model.save(trainer.network, model_path)
        if not paused_at:
            folder.finish(steps)
    return summary


def _train(
    trainer: Trainer,
    remaining: Iterable[list[Example]],
    folder: RunFolder,
    validate: Callable[[], dict[str, float]],
    score_heads: Callable[[], dict[str, Any]],
    *,
    watched_steps: set[int],
    pause_at: int | None,
    rates: Sequence[float],
    steps_an_epoch: int,
    checkpoint_seconds: float,
    progress: bool,
) -> None:
    """Take the steps after the folder's last saved one. `rates` has a learning rate for each step of the whole run."""
    steps = len(rates)
    saved_at = time.monotonic()
    smoothed = math.nan
    # A step's time depends on its dialogues, so the time left comes from the mean over many.
    bar = tqdm(desc="Training", total=steps, initial=folder.step, unit="step", smoothing=0.02, disable=not progress)

    def record(scores: dict[str, Any], cells: Callable[[dict[str, Any]], dict[str, str]]) -> None:
        folder.log(scores)
        if progress:
            bar.write(", ".join(map(" ".join, cells(scores).items())), file=sys.stderr)

    with bar:
        if not folder.step and watched_steps:
            record({"step": 0, "heads": score_heads()}, curve_cells)
        for step, examples in enumerate(remaining, folder.step + 1):
            taken = _checked_step(trainer, examples, step, rates[step - 1], folder)
            folder.log(taken)
            loss = taken["loss"]
            smoothed = loss if math.isnan(smoothed) else 0.95 * smoothed + 0.05 * loss
            bar.set_postfix(loss=f"{smoothed:.3f}", refresh=False)
            bar.update()

            if step % steps_an_epoch == 0 or step in (steps, pause_at):
                record({"epoch": math.ceil(step / steps_an_epoch), "step": step, **validate()}, epoch_cells)
            if step in watched_steps:  # before the checkpoint, so that a resumed run keeps the point
                record({"step": step, "heads": score_heads()}, curve_cells)

            if step == pause_at:
                folder.save(step, trainer.state)
                _checked_step(trainer, examples, step + 1, 0.0, folder)  # tries the saved weights, and moves none
            elif step < steps and time.monotonic() - saved_at >= checkpoint_seconds:
                folder.save(step, trainer.state)
                saved_at = time.monotonic()


def _checked_step(
    trainer: Trainer, examples: list[Example], step: int, rate: float, folder: RunFolder
) -> dict[str, Any]:
    """Take one step, and return its line of the log. A run that diverges stops here, with its last good checkpoint."""
    start = time.perf_counter()
    loss, norm = map(float, trainer.step(examples, rate))
    seconds = time.perf_counter() - start
    if not math.isfinite(loss + norm):
        folder.clear()
        kept = f"The checkpoint of step {folder.step} is kept in {folder.path}. " if folder.step else ""
        raise InputError(
            f"The loss or its gradient is not finite at step {step}. {kept}"
            "Run again into a new --out path, with a lower --learning-rate or in float32."
        )

    folder.confirm()
    return {
        "step": step,
        "loss": loss,
        "gradient_norm": norm,
        "learning_rate": rate,
        "dialogues": [example.dialogue for example in examples],
        "micro_batches": trainer.shapes,
        "seconds": round(seconds, 4),
        "time": round(time.time(), 3),
    }


def _describe_data(sources: list[Source], training: list[Dialogue], validation: list[Dialogue]) -> dict[str, Any]:
    """For the run's settings. Files go by their names alone, since the folder may be published."""
    sides = {"training": training, "validation": validation}
    files = {Path(s).resolve().name if isinstance(s, str | os.PathLike) else "dialogues in memory" for s in sources}
    texts = [[[(unit.speaker, unit.text) for unit in d.units] for d in side] for side in sides.values()]
    sizes = {name: {"dialogues": len(side), "splits": sorted({d.split for d in side})} for name, side in sides.items()}
    return {"files": sorted(files), "dialogues": digest(texts), **sizes}
