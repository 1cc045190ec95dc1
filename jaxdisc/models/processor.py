"""Which precision is the faster one on this machine."""

import platform

import jax

from jaxdisc.import_lock import IMPORTING
from jaxdisc.models.backend import start_backend
from jaxdisc.wording import warn


def is_slow(precision: str) -> bool:
    start_backend()
    return precision == "bfloat16" and jax.default_backend() == "cpu" and has_bfloat16() is False


def gains_by_bfloat16() -> bool:
    """Whether it is known to. NVIDIA's cards have it from compute capability 8 on."""
    start_backend()
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        return bool(has_bfloat16())
    capability = str(getattr(device, "compute_capability", "")).partition(".")[0]
    return device.platform == "tpu" or (capability.isdigit() and int(capability) >= 8)


def warn_if_slow(precision: str) -> None:
    """Warn where bfloat16 is asked of a processor that has to emulate it."""
    if is_slow(precision):
        warn(
            "This processor has no bfloat16 instructions, so bfloat16 is slower here than float32. "
            "Leave out --precision unless memory is short."
        )


def has_bfloat16() -> bool | None:
    """Known only of x86: LLVM lists few of an ARM processor's features, and none of some others'."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return None
    with IMPORTING:
        from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    return any(features.get(name) for name in ("avx512bf16", "amx-bf16"))
