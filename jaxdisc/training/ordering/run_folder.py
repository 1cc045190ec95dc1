"""A run's folder: its settings, its metrics, and its Orbax checkpoint."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from jaxdisc.import_lock import IMPORTING
from jaxdisc_storage import InputError
from jaxdisc_storage.atomic import is_free, write_atomically

FORMAT_VERSION = 1
_RUN = "finetune.json"
_METRICS = "metrics.jsonl"
_CHECKPOINTS = "checkpoints"
# These describe what the digests of the weights and of the dialogues decide.
_NOT_COMPARED = ("model", "revision", "files", "training", "validation", "steps")
_WHERE_ABSENT = {"freeze_embeddings": False, "markers_only": False}  # a run's folder may lack these


class RunFolder:
    """`finetune.json` names the one checkpoint that counts, and is replaced only once that is whole."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Refuses a place that holds something else, and changes nothing."""
        self.path = Path(path)
        self.scratch = self.path / _CHECKPOINTS / "validation"
        self._run = self._read()
        self._unconfirmed: dict[str, int] = {}

    @property
    def step(self) -> int:
        """How many steps are saved."""
        return self._run["step"]

    @property
    def finished(self) -> bool:
        return self._run["finished"]

    def begin(self, settings: dict[str, Any]) -> None:
        """Start a run, or go back to where the same one was last saved."""
        self._run = self._read()
        if not self._run.get("step"):  # with nothing saved there is nothing to lose, whatever the settings were
            self._run = {"version": FORMAT_VERSION, "settings": settings, "step": 0, "finished": False}
        differences = [
            f"other {name}" if name in ("weights", "dialogues") else f"{name} {old!r}, not {settings[name]!r}"
            for name, old in (_WHERE_ABSENT | self._run["settings"]).items()
            if name not in _NOT_COMPARED and old != settings[name]
        ]
        if differences:
            raise InputError(
                f"{self.path} holds a run with {'; '.join(differences)}. It was left as it is. "
                "Choose a new --out path, or give the same settings to resume it."
            )
        self._update()
        with (self.path / _METRICS).open("a") as file:
            file.truncate(min(self._run.get("metrics_bytes", 0), file.tell()))

    def log(self, record: dict[str, Any]) -> None:
        with (self.path / _METRICS).open("a") as file:
            file.write(json.dumps(record) + "\n")

    def model_path(self, step: int) -> Path:
        """The last step's model stands in the run's folder itself, and a pause's in a folder of its own."""
        return self.path if step == self._run["settings"]["steps"] else self.path / f"step-{step}"

    def has_model(self, step: int) -> bool:
        path = self.model_path(step)
        if path == self.path:
            return self.finished
        return step <= self.step and (path / "config.json").exists()

    def epochs(self, last_step: int) -> list[dict[str, Any]]:
        return self._records_with("epoch", last_step)

    def curve(self, last_step: int) -> list[dict[str, Any]]:
        return self._records_with("heads", last_step)

    def _records_with(self, key: str, last_step: int) -> list[dict[str, Any]]:
        records = map(json.loads, (self.path / _METRICS).read_text().splitlines())
        return [record for record in records if key in record and record["step"] <= last_step]

    def save(self, step: int, state: dict[str, Any]) -> None:
        """Write a checkpoint. It counts once it is confirmed."""
        with IMPORTING:
            from orbax.checkpoint import StandardCheckpointer

        try:
            with StandardCheckpointer(save_concurrent_gb=1) as checkpointer:  # or it buffers the whole state
                checkpointer.save(self._checkpoint(step), state)
        except ValueError as error:  # as TensorStore reports a full disk
            if code := re.search(r"os_error_code='(\d+)'", str(error)):
                raise OSError(int(code[1]), os.strerror(int(code[1])), str(self._checkpoint(step))) from error
            raise
        self._unconfirmed = self._progress(step)

    def confirm(self) -> None:
        """Call this when the weights that were last saved have given a finite loss."""
        if self._unconfirmed:
            self._update(**self._unconfirmed)
            self._unconfirmed = {}

    def restore(self, shapes: dict[str, Any]) -> dict[str, Any]:
        """The checkpoint that counts, read into a state of `shapes`."""
        with IMPORTING:
            from orbax.checkpoint import StandardCheckpointer

        try:
            with StandardCheckpointer() as checkpointer:
                return checkpointer.restore(self._checkpoint(self.step), shapes)
        except Exception as error:  # Orbax raises bare Exceptions
            raise InputError(
                f"{self._checkpoint(self.step)} is damaged ({str(error)[:200]}). Start again with a new --out path."
            ) from error

    def finish(self, step: int) -> None:
        self._update(**self._progress(step), finished=True)

    def _progress(self, step: int) -> dict[str, int]:
        return {"step": step, "metrics_bytes": (self.path / _METRICS).stat().st_size}

    def _update(self, **changes: Any) -> None:
        self._run |= changes
        write_atomically(self.path / _RUN, self._run)
        self.clear()

    def _checkpoint(self, step: int) -> Path:
        return self.path.resolve() / _CHECKPOINTS / str(step)

    def clear(self) -> None:
        """Remove every checkpoint but the one that counts."""
        folder = self.path / _CHECKPOINTS
        for item in [folder] if self.finished else folder.glob("*"):
            if item.name != str(self.step):
                shutil.rmtree(item, ignore_errors=True)

    def _read(self) -> dict[str, Any]:
        path = self.path / _RUN
        if is_free(self.path, _RUN):
            return {}
        if not path.is_file():
            raise InputError(
                f"{self.path} exists and is not a fine-tuning run; it was left as it is. Choose a new --out path."
            )
        try:
            run = json.loads(path.read_bytes())
            newer = run["version"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged ({error}). Start again with a new --out path.") from error
        if newer:
            raise InputError(f"{path} has format version {run['version']}, newer than this jaxdisc's. Upgrade jaxdisc.")
        return run
