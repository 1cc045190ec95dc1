"""The lock that goes around a late import.

JAX, transformers and Numba import themselves in circles. Python lets a second thread into a package that is half
imported rather than wait for ever, and that thread then fails. So one thread imports at a time.
"""

from threading import RLock

IMPORTING = RLock()
