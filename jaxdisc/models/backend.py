"""Starting JAX's back end, or saying why it does not start."""

from jaxdisc.import_lock import IMPORTING
from jaxdisc_storage import InputError


def start_backend() -> None:
    """Call it before the first array is made. It costs nothing from the second time on."""
    with IMPORTING:
        import jax

    try:
        jax.local_devices()
    # Where CUDA is asked for and the machine shows no card, JAX only fails an assertion.
    except (RuntimeError, AssertionError) as error:
        reason = str(error).partition(" (set JAX_PLATFORMS")[0].partition(" (you may need")[0] or "it finds no device"
        if asked := jax.config.values["jax_platforms"]:
            what, cure = f"on {asked}, which JAX_PLATFORMS asks for", "Unset it, or set it to cpu"
        else:
            what, cure = "its back end", "Set JAX_PLATFORMS=cpu to run without it"
        raise InputError(
            f"JAX cannot start {what}: {reason.rstrip('.')}. {cure}. An NVIDIA card needs its driver, and jaxdisc's "
            "`cuda` or `cuda12` extra."
        ) from error
