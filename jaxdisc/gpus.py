"""A setting that JAX reads only once, when it starts."""

import os


def share_gpus() -> None:
    """For a process that is jaxdisc's own: JAX would take three quarters of every card at once, whatever it needs."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
