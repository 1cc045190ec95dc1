"""The names of `jaxdisc_storage` that `jaxdisc` offers too."""

from jaxdisc_storage import *  # noqa: F403
