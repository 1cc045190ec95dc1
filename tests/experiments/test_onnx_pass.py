import numpy as np
import pytest

from experiments.benchmarks import onnx_pass, precision


def test_the_peer_computes_what_jaxdisc_does(sample_store, tiny, tmp_path):
    pytest.importorskip("onnxruntime")
    onnx_pass.export(str(tiny), tmp_path)
    found = onnx_pass.pooled_attention(sample_store.dialogues(), tmp_path, 1024)
    for id in sample_store:
        np.testing.assert_allclose(found[id], sample_store[id], atol=1e-5, rtol=0)

    np.savez(tmp_path / "same.npz", **found)
    np.savez(tmp_path / "coarse.npz", **onnx_pass.pooled_attention(sample_store.dialogues(), tmp_path, 1024, True))
    same, coarse = (precision.as_store(tmp_path / f"{name}.npz", sample_store) for name in ("same", "coarse"))
    for id in sample_store:
        np.testing.assert_array_equal(same[id], found[id])
    assert 1e-5 < max(abs(coarse[id] - same[id]).max() for id in same) < 1e-2
