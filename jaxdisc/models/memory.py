"""Running out of memory, in whichever library, as one error that says what saves some."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from jaxdisc_storage import InputError

# As XLA, CUDA and the C library word it. Orbax and safetensors pass the words on in errors of any type.
# RESOURCE_EXHAUSTED alone may also be a full disk.
_WORDS = re.compile(r"RESOURCE_EXHAUSTED.*allocat|out.of.memory|cannot allocate memory|bad_alloc", re.IGNORECASE)
_ON_A_CARD = re.compile(r"RESOURCE_EXHAUSTED(?!: Out of memory allocating)|CUDA")  # which is how a CPU's fails
_FRACTIONS = ("XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION")  # JAX refuses to start with both


class OutOfMemoryError(InputError, MemoryError):
    """A failed allocation."""


@contextmanager
def memory_explained(purpose: str, cure: str) -> Iterator[None]:
    """Also where a reader on the way has taken the failure for a damaged file. The outermost `cure` is given."""
    try:
        yield
    except Exception as error:
        if advice := advice_on(error, cure):
            raise OutOfMemoryError(f"Too little memory {purpose}. {advice}") from error
        raise


def advice_on(error: BaseException, cure: str) -> str | None:
    """None unless memory ran out. Then `cure`, and on a GPU how to use the rest of it."""
    causes = list(_causes(error))
    # An InputError may quote a user's text.
    words = [text for cause in causes if not isinstance(cause, InputError) and _WORDS.search(text := str(cause))]
    if not (words or any(isinstance(cause, MemoryError) for cause in causes)):
        return None
    if not any(map(_ON_A_CARD.search, words)):
        return cure
    if given := next(filter(os.environ.get, _FRACTIONS), None):
        return f"{cure} Of a GPU's memory, XLA uses only the share that {given} gives: {os.environ[given]}."
    return f"{cure} XLA uses at most 75% of a GPU's memory: to give it more, set {_FRACTIONS[1]}=0.95."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
