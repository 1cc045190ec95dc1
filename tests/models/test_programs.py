"""Compiled code that one process keeps for the next."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
import json, sys
import jax, numpy as np
from jaxdisc.models.programs import program

traced = []

@program()
def scaled(factor, x):
    traced.append(factor)
    return jax.numpy.tanh(x) * factor

calls = [(2, 3, np.float32), (2, 3, np.float32), (5, 3, np.float32), (2, 4, np.float32), (2, 3, np.float16)]
for factor, length, dtype in calls:
    x = np.arange(length, dtype=dtype)
    found = np.asarray(scaled(factor, jax.device_put(x)))
    assert found.dtype == dtype and np.allclose(found, np.tanh(x) * factor, rtol=1e-3)
print(json.dumps(len(traced)))
"""
KINDS = 4  # of calls in the script


def traces(home, **environment):
    environment = os.environ | {"XDG_CACHE_HOME": str(home)} | environment
    process = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, env=environment)
    assert process.returncode == 0 and not process.stderr, process.stderr
    return json.loads(process.stdout)


def test_a_second_process_traces_nothing_unless_it_compiles_otherwise(tmp_path):
    assert [traces(tmp_path), traces(tmp_path)] == [KINDS, 0]
    assert traces(tmp_path, XLA_FLAGS="--xla_cpu_max_isa=AVX2") == KINDS
    assert traces(tmp_path, JAX_DEFAULT_MATMUL_PRECISION="bfloat16") == KINDS
    assert traces(tmp_path) == 0


def test_damaged_entries_heal(tmp_path):
    traces(tmp_path)
    cut, emptied, garbled, _ = (tmp_path / "jaxdisc/jax").iterdir()
    cut.write_bytes(cut.read_bytes()[:100])
    emptied.write_bytes(b"")
    key, code = json.loads(garbled.read_bytes())
    garbled.write_text(json.dumps([key, code[:100] + code[100:][::-1].lstrip("=")]))
    assert [traces(tmp_path), traces(tmp_path)] == [3, 0]


def test_beside_the_cache_of_jax_nothing_is_kept_twice_or_without_its_code(tmp_path):
    folder = tmp_path / "chosen"
    cached = {"JAX_COMPILATION_CACHE_DIR": str(folder), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    for _ in range(2):
        assert [traces(tmp_path, **cached), traces(tmp_path, **cached)] == [KINDS, 0]
        assert [entry.suffix for entry in folder.iterdir()] == [".json"] * KINDS
        for entry in folder.glob("*.json"):
            entry.unlink()
    assert not (tmp_path / "jaxdisc").exists()


def test_nothing_is_kept_where_that_is_unwanted_or_impossible(tmp_path):
    assert traces(tmp_path, JAX_ENABLE_COMPILATION_CACHE="false") == KINDS and not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    assert traces(tmp_path / "file") == KINDS
