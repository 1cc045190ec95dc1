"""A file, on disk or in a zip, as text and as lines."""

import codecs
import io
import lzma
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count, dropwhile, filterfalse, islice
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, NamedTuple

from jaxdisc.corpus import limits
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.origin import Origin
from jaxdisc_storage import InputError

_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OSError, OverflowError)
_MAX_DEPTH = 32
_BLOCK = 2**16  # bytes that are read at once
_TELLING = 32  # blocks, by which the encoding is judged
# Those in which people's files come. Left to choose from all, the library takes more short files for rare ones.
_ENCODINGS = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "cp866"),
    *("koi8-r", "koi8-u", "iso8859-2", "iso8859-7", "cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
_WESTERN = 0.005  # of confidence, by which the commonest encoding wins a near tie
_LINE_END = re.compile(r"\r(?:\r?\n)?")
_OUR_CSV = re.compile(r"dialogue,unit,source_id,[a-z,]*\r\n")  # which keeps any character of a text
_NAMED_BY_FOLDER = ("_chat.txt", "chat.md", "utterances.jsonl", "utterances.json")  # WhatsApp's, Signal's, ConvoKit's


@dataclass(frozen=True)
class Member:
    """As much of `Path` as the readers use."""

    archive: zipfile.ZipFile
    files: dict[tuple[str, ...], zipfile.ZipInfo]
    folders: dict[tuple[str, ...], set[str]]
    parts: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "/".join([str(self.archive.filename), *self.parts])

    def __truediv__(self, name: str) -> "Member":
        return replace(self, parts=(*self.parts, name))

    @property
    def name(self) -> str:
        return self.parts[-1] if self.parts else Path(str(self)).name

    @property
    def parent(self) -> "Member":
        return replace(self, parts=self.parts[:-1])

    def is_file(self) -> bool:
        return self.parts in self.files

    def is_dir(self) -> bool:
        return self.parts in self.folders

    def iterdir(self) -> Iterator["Member"]:
        return (self / name for name in self.folders[self.parts])

    def read_bytes(self) -> bytes:
        size = self.files[self.parts].file_size
        limits.check_bytes(size, str(self))
        with unpacking(self), self.archive.open(self.files[self.parts]) as stream:
            return stream.read(size)  # a damaged member may unpack to more than it says


def is_zip(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


@contextmanager
def open_zip(path: Path, text_suffixes: Collection[str]) -> Iterator[Member]:
    with unpacking(path):
        archive = zipfile.ZipFile(path)
    with archive:
        files = {}
        folders: dict[tuple[str, ...], set[str]] = defaultdict(set, {(): set()})
        for info in archive.infolist():
            parts = PurePosixPath(info.filename.replace("\\", "/").lstrip("/")).parts
            if len(parts) > _MAX_DEPTH + (not info.is_dir()):
                raise InputError(f"{path} is over the limit of {_MAX_DEPTH} nested folders a zip. Unpack it.")
            if parts and not info.filename.endswith(("/", "\\")):
                files[parts] = info
                for depth, name in enumerate(parts):
                    folders[parts[:depth]].add(name)
        texts = [info for info in files.values() if PurePosixPath(info.filename).suffix.lower() in text_suffixes]
        limits.check_unpacked(sum(info.file_size for info in texts), str(path))
        yield Member(archive, files, dict(folders))


@contextmanager
def unpacking(name: object) -> Iterator[None]:
    try:
        yield
    except _ERRORS as error:
        raise InputError(f"{name} cannot be unpacked ({error}). Unpack the zip yourself, or fetch it again.") from None


AnyPath = Path | Member


class Line(NamedTuple):
    number: int
    text: str
    block: int  # blank lines part one block from the next


class File(Origin):
    def __init__(self, path: AnyPath, options: InputFormat, data: bytes | None = None) -> None:
        self.absolute = path.absolute() if isinstance(path, Path) else path
        namesake = self.absolute.parent if path.name in _NAMED_BY_FOLDER else self.absolute
        super().__init__(str(path), namesake.name, options)
        self.path = path
        self._data = data  # of what lies in a zip or a document, or can be read only once
        self.suffix = PurePath(path.name).suffix.lower()

    def beside(self, name: str) -> "File | None":
        path = self.path.parent / name
        return File(path, self.options) if path.is_file() else None

    def children(self) -> list["File"]:
        """What a folder holds, by name, without what operating systems leave there."""
        paths = [path for path in self.path.iterdir() if not path.name.startswith((".", "__MACOSX"))]
        return [File(path, self.options) for path in sorted(paths, key=lambda path: path.name)]

    def chunks(self) -> Iterator[str]:
        """The text in pieces that end with a line. Only our own CSV keeps NUL, and other line breaks than LF."""
        ours = False
        number = -1

        def lines_before(chunks: int) -> int:
            return sum(chunk.count("\n") for chunk in islice(self.chunks(), chunks))

        try:
            for number, chunk in enumerate(_whole_lines(codecs.iterdecode(self._blocks(), self._encoding))):
                if not (chunk.isascii() or self._encoding == "utf_8"):
                    chunk.encode()  # a few encodings can give halves of characters, which no output can hold
                if not (ours := ours or (number == 0 and bool(_OUR_CSV.match(chunk)))):
                    chunk = _with_plain_ends(chunk)
                if not (ours or self.options.encoding) and "\0" in chunk:
                    line = 1 + lines_before(number) + chunk.count("\n", 0, chunk.index("\0"))
                    raise InputError(
                        f"{self.name}, line {line} holds a NUL character, which text does not. Remove it. "
                        "If the file is UTF-16 without a byte-order mark, give --encoding utf-16-le."
                    )
                yield chunk
        except UnicodeError as error:
            broken = isinstance(error, UnicodeDecodeError)
            line = 1 + lines_before(number + broken) + (error.object.count(b"\n", 0, error.start) if broken else 0)  # type: ignore[attr-defined]
            cure = "Save all of it as UTF-8, or name its --encoding"
            cure = "Give another --encoding, or leave it out" if self.options.encoding else cure
            raise InputError(f"{self.name}, line {line} is not text in {self._encoding}. {cure}.") from None

    @cached_property
    def text(self) -> str:
        return "".join(self.chunks())

    def all_lines(self) -> Iterator[str]:
        return chain.from_iterable(chunk.removesuffix("\n").split("\n") for chunk in self.chunks())

    def lines(self) -> Iterator[Line]:
        """Those that are not blank, counted from 1."""
        block = 0
        for number, text in enumerate(self.all_lines(), 1):
            if text.strip():
                yield Line(number, text, block)
            else:
                block += 1

    @cached_property
    def opening(self) -> list[Line]:
        """As much as it takes to choose a layout."""
        return [line._replace(text=line.text[:10_000].removesuffix("\r")) for line in islice(self.lines(), 300)]

    @cached_property
    def head(self) -> list[str]:
        """As much as it takes to tell the formats apart."""
        return [line.text for line in self.opening[:100]]

    def open(self) -> IO[bytes]:
        if self._data is None and isinstance(self.path, Path):
            limits.check_bytes(self.path.stat().st_size, self.name)
            if self.path.is_file():
                return self.path.open("rb")
            with self.path.open("rb") as stream:
                self._data = stream.read(limits.MAX_FILE_BYTES + 1)  # a pipe has no size
            limits.check_bytes(len(self._data), self.name)
        elif self._data is None:
            self._data = self.path.read_bytes()
        return io.BytesIO(self._data)

    @cached_property
    def _encoding(self) -> str:
        """Judged where the file first is more than ASCII."""
        if self.options.encoding:
            return self.options.encoding
        telling = dropwhile(bytes.isascii, self._blocks())
        data = b"".join(islice(telling, _TELLING))
        if len(data) == _TELLING * _BLOCK:  # two bytes of ASCII end a character, in UTF-8 and in UTF-16
            data = data[: next((end for end in range(len(data), 0, -2) if data[end - 2 : end].isascii()), None)]
        if not (encoding := encoding_of(data)):
            raise InputError(
                f"{self.name} is not text in an encoding that is known. "
                "Save it as UTF-8, or name its --encoding, such as utf-16-le."
            )
        if not encoding.startswith("utf"):
            self.say(f"read as {encoding}. If its letters look wrong, name its --encoding.", warning=False)
        return encoding

    def _blocks(self) -> Iterator[bytes]:
        """The file is closed between them, since a reader may stop at any."""
        for offset in count(0, _BLOCK):
            with self.open() as stream:
                stream.seek(offset)
                block = stream.read(_BLOCK)
            if not block:
                return
            yield block


def encoding_of(data: bytes) -> str | None:
    """None for what is no text. UTF-8 with a few broken bytes is still UTF-8, so that they are found."""
    beyond_ascii = data.translate(None, bytes(range(128)))
    if 10 * (len(data) - len(data.decode(errors="ignore").encode())) <= len(beyond_ascii):
        return "utf_8"
    if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf_16"
    if len(set(beyond_ascii)) <= 2 or b"\0" in data:  # which shows no language; a NUL is refused at its line
        return "cp1252"
    import chardet

    # The library looks at a text's start, takes IRC's colours for binary data, and believes a <meta charset>.
    lines = re.split(rb"[\x01-\x1f<]", data)
    plain = b"\n".join(line for line in lines if line.isascii())
    sample = b"\n".join([*filterfalse(bytes.isascii, lines), plain[:300]])
    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False)
    return max(found, key=lambda guess: guess["confidence"] + _WESTERN * (guess["encoding"] == "cp1252"))["encoding"]


def _with_plain_ends(text: str) -> str:
    if "\r" in text:
        plain = (decoder := io.IncrementalNewlineDecoder(None, True)).decode(text, True)
        text = plain if decoder.newlines in ("\r\n", ("\n", "\r\n")) else _LINE_END.sub("\n", text)
    # Files joined with `cat` keep their byte-order marks.
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n") if "\ufeff" in text else text


def _whole_lines(texts: Iterator[str]) -> Iterator[str]:
    begun: list[str] = []
    for whole, end, rest in (text.rpartition("\n") for text in texts):
        if end:
            yield "".join([*begun, whole, end])
            begun.clear()
        begun.append(rest)
    yield from filter(None, ["".join(begun)])
