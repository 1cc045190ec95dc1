import platform

import pytest

from jaxdisc.models.processor import has_bfloat16


@pytest.mark.parametrize(
    ("machine", "features", "has"),
    [
        ("x86_64", {"avx2": True, "avx512bf16": False}, False),
        ("AMD64", {"avx2": True}, False),
        ("x86_64", {"avx512bf16": True}, True),
        ("aarch64", {"neon": True, "sve": True}, None),  # LLVM leaves out bf16 under Linux
    ],
)
def test_only_of_x86_is_it_known_whether_it_has_bfloat16(monkeypatch, machine, features, has):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_features", lambda: features)
    assert has_bfloat16() is has
