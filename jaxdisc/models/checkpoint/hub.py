"""Downloading a model's files from the Hugging Face Hub, and saying why they do not come."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from tqdm import tqdm

from jaxdisc.import_lock import IMPORTING
from jaxdisc_storage import InputError

_LONGEST_WAIT = 30  # seconds. People raise the client's own limit for mirrors that are slow to fetch a file

_log = logging.getLogger("jaxdisc")


class _DownloadBar(tqdm):
    """Stays hidden unless megabytes arrive: the Hub's own bars also show for a model that is in the cache."""

    opened: ClassVar[list["_DownloadBar"]] = []  # the Hub's client closes none, and each would keep its line

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"delay": 1})
        self.opened.append(self)

    def display(self, *args: Any, **options: Any) -> bool:
        return self.n > 2**20 and super().display(*args, **options)


def cached_commit(name: str, revision: str | None) -> Path | None:
    """The folder that `download` would give, if `revision` is a commit whose config is in the cache.

    A commit never changes, so the Hub's client, which is slow to import, need not be asked.
    """
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)?@[0-9a-f]{40}", f"{name}@{revision}"):
        return None
    with IMPORTING:
        from huggingface_hub import constants

    folder = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}/snapshots/{revision}")
    return folder if (folder / "config.json").is_file() else None


def download(name: str, revision: str | None, patterns: list[str]) -> Path:
    """The folder in the Hub's cache that holds the model's config, and those of its files that match `patterns`."""
    with IMPORTING:
        from huggingface_hub import errors, snapshot_download

    wanted = ["config.json", *patterns]  # the Hub's client complains aloud where nothing matches
    try:
        with _answered_in_time():
            return Path(snapshot_download(name, revision=revision, allow_patterns=wanted, tqdm_class=_DownloadBar))
    except errors.HFValidationError as error:
        raise _unknown(name, revision) from error
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        raise _not_given(name, revision, response) from error
    except Exception as error:  # of its HTTP library, which differs between its versions, or of Xet
        if isinstance(error, OSError) and error.errno:  # the disk's
            raise
        raise InputError(
            f"The download of the model {name!r} broke off ({error}). Check the network and run the command again, "
            "or give --model a folder that holds it."
        ) from error
    finally:
        bars, _DownloadBar.opened = _DownloadBar.opened, []
        for bar in bars:
            bar.close()


@contextmanager
def _answered_in_time() -> Iterator[None]:
    """The Hub's client would wait for ever for a model's commit and its list of files, and has no option for that.

    It asks for those from the calling thread. After a timeout it turns to its cache, as it does without a network.
    """
    from huggingface_hub import constants, get_session

    seconds = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    caller = threading.get_ident()
    notices: list[threading.Timer] = []

    def on_request(request: Any) -> None:
        if threading.get_ident() == caller and request.extensions.get("timeout", {}).get("read") is None:
            request.extensions["timeout"] = dict.fromkeys(("connect", "read", "write", "pool"), seconds)
            words = ("Waiting for the Hugging Face Hub at %s, for up to %g s.", request.url.host, seconds)
            notices.append(notice := threading.Timer(seconds / 3, _log.info, words))
            notice.start()

    def on_response(_: Any = None) -> None:
        while threading.get_ident() == caller and notices:
            notices.pop().cancel()

    hooks = get_session().event_hooks
    hooks["request"] = [*hooks["request"], on_request]  # a new list, as another thread may be going through the old
    hooks["response"] = [*hooks["response"], on_response]
    try:
        yield
    finally:
        on_response()
        for event in ("request", "response"):
            hooks[event] = [hook for hook in hooks[event] if hook not in (on_request, on_response)]


def _not_given(name: str, revision: str | None, response: Any) -> InputError:
    if response is None or response.status_code not in (401, 403, 404):
        return InputError(
            f"Cannot download the model {name!r}: the Hugging Face Hub is out of reach, and the cache has no "
            "copy. Connect to the network (and unset HF_HUB_OFFLINE), or give --model a folder that holds it."
        )
    # A token that may not read gated models gets only the message.
    if response.headers.get("X-Error-Code") == "GatedRepo" or "gated " in response.headers.get("X-Error-Message", ""):
        return InputError(
            f"The model {name!r} is gated. Ask for access on its page on the Hugging Face Hub, and then run "
            "`hf auth login` with a token that may read gated models."
        )
    return _unknown(name, revision)


def _unknown(name: str, revision: str | None) -> InputError:
    if revision is None:
        return InputError(
            f"Unknown model {name!r}: it is no folder here, and the Hugging Face Hub does not give it. "
            "Check the name (such as facebook/bart-base); for a private model, run `hf auth login`."
        )
    return InputError(
        f"The Hugging Face Hub does not give the model {name!r} at the revision {revision!r}. Check the name, "
        "and give --revision one of its branches, tags or commits; for a private model, run `hf auth login`."
    )
