import os
import warnings
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

import jaxdisc
from experiments.random_bart import write_checkpoint
from jaxdisc.cli import main
from jaxdisc_storage import is_store
from tests.support.builders import build_real, lacking

# JAX reads these when it is first imported.
os.environ["JAX_NUMPY_DTYPE_PROMOTION"] = "strict"
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is slow if a model has to run for its fixtures."""
    for item in items:
        if {"sample_store", "stac_store"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("JAXDISC_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data" / "stac").is_dir():
        lacking(f"the public corpora and reference values are not in {folder}; set JAXDISC_SHARED")
    return folder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A random BART with as many heads as bart-base, and a window of 256 tokens."""
    return write_checkpoint(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture
def nothing_compiled():
    """For a test that counts traces or compilations: no program comes from an earlier test, or from the disk."""
    import jax

    from jaxdisc.models import programs

    programs._executable.cache_clear()
    jax.clear_caches()
    before = jax.config.jax_enable_compilation_cache
    jax.config.update("jax_enable_compilation_cache", False)
    yield
    jax.config.update("jax_enable_compilation_cache", before)


@pytest.fixture(scope="session")
def sample_store(tiny, tmp_path_factory):
    return jaxdisc.build(out=tmp_path_factory.mktemp("stores") / "demo.zarr", model=tiny, progress=False)


@pytest.fixture(scope="session", params=["facebook/bart-base", "facebook/bart-large-cnn"])
def stac_store(request, shared, tmp_path_factory):
    """STAC's test split under a real checkpoint. pytest-xdist's processes share it, since it takes minutes."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    out = folder / request.param.replace("/", "-")
    with FileLock(f"{out}.lock"):
        return (
            jaxdisc.open_store(out) if is_store(out) else build_real(shared / "data/stac/test.json", out, request.param)
        )


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its standard output and error."""

    def run(*arguments, code=0):
        capsys.readouterr()
        with warnings.catch_warnings(action="default", category=jaxdisc.InputWarning):
            try:
                status = main([str(argument) for argument in arguments])
            except SystemExit as stop:
                status = stop.code
        out, err = capsys.readouterr()
        assert status == code, err
        return out, err

    return run
