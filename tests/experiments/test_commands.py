"""Experiments are called by names that exist."""

import re
from importlib.util import find_spec
from pathlib import Path

import experiments
from experiments.benchmarks.finetuning import steps_that_compile_nothing

ROOT = Path(experiments.__file__).parents[1]


def test_modules_that_are_named_in_text_exist():
    files = [*ROOT.glob("experiments/**/*.py"), *ROOT.glob("docs/*.md"), ROOT / "README.md", ROOT / "Makefile"]
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    named = set(re.findall(r"\bexperiments(?:\.[a-z_]+)+", text))
    assert "experiments.gpu_check" in named
    assert [name for name in named if not find_spec(name)] == []


def test_a_step_with_a_new_shape_is_not_timed():
    shapes = [[[1, 128]], [[1, 128]], [[1, 128], [2, 256]], [[2, 256]]]
    assert steps_that_compile_nothing([{"micro_batches": step} for step in shapes]) == [1, 3]
