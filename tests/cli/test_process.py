"""The command as a process of its own."""

import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import jaxdisc
from tests.support.builders import dialogue, write_corpus


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment, timeout=200)


def imported(process):
    assert process.returncode == 0, process.stderr
    return {line.rpartition("|")[2].strip() for line in process.stderr.splitlines() if line.startswith("import time")}


@pytest.mark.slow
def test_building_needs_no_pytorch_and_keeps_compiled_code(tiny, tmp_path):
    arguments = ["-m", "jaxdisc.build_store", "--model", tiny, "--out", tmp_path / "s"]
    process = python("-X", "importtime", *arguments, XDG_CACHE_HOME=str(tmp_path))
    assert "flax.nnx" in imported(process) and "torch._C" not in imported(process)
    assert len(jaxdisc.open_store(tmp_path / "s")) == 24 and list((tmp_path / "jaxdisc/jax").iterdir())


@pytest.mark.slow
def test_a_second_run_traces_nothing_and_gives_the_same(tiny, tmp_path):
    def build_and_fit(name):
        store, parser = tmp_path / f"{name}.zarr", tmp_path / f"{name}.parser"
        commands = [["build", "--model", tiny, "--out", store], ["fit", store, "--split", "dev", "--out", parser]]
        done = [python("-X", "importtime", "-m", "jaxdisc", *own, XDG_CACHE_HOME=str(tmp_path)) for own in commands]
        return imported(done[0]) | imported(done[1]), parser.read_bytes()

    (first, parser), (second, again) = build_and_fit("first"), build_and_fit("second")
    tracing = {"flax", "optax", "transformers"}
    assert tracing <= first and tracing.isdisjoint(second) and again == parser


@pytest.mark.slow
@pytest.mark.parametrize("command", ["select", "parse"])
def test_reading_a_store_imports_no_model_library(sample_store, command):
    modules = imported(python("-X", "importtime", "-m", "jaxdisc", command, sample_store.path))
    assert "numpy" in modules and modules.isdisjoint({"numba", "jax", "flax", "transformers", "huggingface_hub"})


def test_help_imports_nothing_heavy():
    process = python("-X", "importtime", "-m", "jaxdisc", "--help")
    assert "examples:" in process.stdout and "numpy" not in imported(process)


@pytest.mark.parametrize("given", [None, "true"])
def test_a_command_claims_no_gpu_memory_ahead_unless_told_to(monkeypatch, given):
    setting = "XLA_PYTHON_CLIENT_PREALLOCATE"
    monkeypatch.setenv(setting, given) if given else monkeypatch.delenv(setting, raising=False)
    script = f"import os; from jaxdisc import cli; cli.main = lambda _: print(os.environ['{setting}']) or 0; cli.run()"
    assert python("-c", script).stdout.strip() == (given or "false")


FIT = ["-m", "jaxdisc", "fit", "sample", "--split", "dev", "--cues-only", "--force", "--out"]
WITHOUT_A_BACKEND = """
import sys, jaxdisc
model, out = sys.argv[1:]
for call in (
    lambda: jaxdisc.Encoder(model),
    lambda: jaxdisc.build(out=out, model=model, precision="bfloat16"),
    lambda: jaxdisc.parse(jaxdisc.read_corpus(), model=model),
    lambda: jaxdisc.threads(jaxdisc.read_corpus(), parser="deep", model=model),
    lambda: jaxdisc.fit("sample", "dev", progress=False),
    lambda: jaxdisc.finetune("train=sample", out=out + "-tuned", model=model),
):
    try:
        call()
    except jaxdisc.InputError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["cuda", "abacus"])
def test_a_backend_that_does_not_start_is_one_error(platform, tiny, tmp_path):
    settings = {"JAX_PLATFORMS": platform, "CUDA_VISIBLE_DEVICES": "", "XDG_CACHE_HOME": str(tmp_path)}
    expected = f"JAX cannot start on {platform}, which JAX_PLATFORMS asks for"
    process = python("-c", WITHOUT_A_BACKEND, tiny, tmp_path / "s", **settings)
    assert process.stdout.count(expected) == 6, process.stdout + process.stderr
    process = python(*FIT, tmp_path / "a.parser", **settings)
    assert process.returncode == 2 and expected in process.stderr and "Traceback" not in process.stderr


COMPILING = """
from jaxdisc import cli
def work(**_):
    import jax, jax._src.compiler
    print(jax.jit(lambda x: x + 1)(1), jax.jit(abs)(-3))
    options = jax._src.compiler.get_compile_options(1, 1)  # which owns the memory of its parts
    print(repr(options.executable_build_options.debug_options.xla_gpu_per_fusion_autotune_cache_dir))
cli.stores.add_commands = lambda command: [command(name, "", work) for name in ("info", "verify", "pack", "merge")]
cli.run("info")
"""


@pytest.mark.slow
def test_compiled_code_that_was_cut_short_heals_and_a_folder_that_cannot_be_written_costs_one_line(tmp_path):
    def run(home):
        process = python("-c", COMPILING, XDG_CACHE_HOME=str(home))
        assert process.stdout.split() == ["2", "3", "''"], process.stderr
        return process.stderr

    assert run(tmp_path) == ""
    entries = list((tmp_path / "jaxdisc/jax").iterdir())
    for entry, size in zip(entries, [0, 100], strict=True):
        entry.write_bytes(entry.read_bytes()[:size])
    assert run(tmp_path) == "" and all(entry.stat().st_size > 100 for entry in entries)
    (tmp_path / "file").touch()
    (line,) = run(tmp_path / "file").splitlines()
    assert "cannot be written, so code is compiled anew" in line


def build_from_hub(tmp_path, port):
    arguments = ["-m", "jaxdisc", "build", "--out", tmp_path / "s", "--model", "nobody/nothing"]
    process = python(*arguments, HF_ENDPOINT=f"http://127.0.0.1:{port}", HF_HOME=str(tmp_path / "hub"))
    assert process.returncode == 2 and process.stderr.count("\n") == 1 and not (tmp_path / "s").exists(), process.stderr
    return process.stderr


@pytest.mark.slow
def test_no_network(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        assert "'nobody/nothing': the Hugging Face Hub is out of reach" in build_from_hub(
            tmp_path, closed.getsockname()[1]
        )


@pytest.mark.slow
def test_a_model_that_the_hub_does_not_have(tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert "Unknown model 'nobody/nothing'" in build_from_hub(tmp_path, server.server_port)
        finally:
            server.shutdown()


def test_a_closed_pipe_and_an_ascii_locale(tmp_path):
    corpus = write_corpus(tmp_path / "chat.json", [dialogue(str(number), ["😀" * 99] * 9) for number in range(200)])
    command = [sys.executable, "-m", "jaxdisc", "parse", corpus, "--strategy", "last"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as process:
        assert "😀".encode() in process.stdout.read(100)
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() == 0
