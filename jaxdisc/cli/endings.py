"""What a file's ending promises of its content."""

import os
from collections.abc import Sequence
from pathlib import Path

import jaxdisc

_ENDINGS = {
    "text": ".txt",
    "markdown": ".md .markdown",
    "jsonl": ".jsonl .ndjson .json",
    "csv": ".csv .tsv .xlsx",
    "html": ".html .htm",
    "conllu": ".conllu",
    "rels-conllu": ".conllu",
    "rels": ".rels",
    "dot": ".dot .gv",
    "svg": ".svg",
    "parser": ".parser",
    "store": ".zarr",
    "pack": ".zip .h5 .hdf5",
}
_NEVER_WRITTEN = (
    ".pdf .doc .docx .odt .rtf .pages .epub .tex .ppt .pptx .odp .xls .xlsm .xlsb .ods .numbers "
    ".png .jpg .jpeg .gif .webp .tif .tiff .bmp .eps .ps .xml .xhtml .yaml .yml .toml .ipynb .graphml .gexf "
    ".parquet .feather .arrow .sqlite .db .npy .npz .pkl .pickle .pt .onnx .safetensors .nc "
    ".gz .tgz .bz2 .xz .zst .tar .7z .rar .srt .vtt .mbox .eml"
)
# Plain text promises no format, and so takes any.
_PROMISING = set(" ".join([*_ENDINGS.values(), _NEVER_WRITTEN]).split()) - {".txt"}


def ending_of(path: str) -> str:
    return Path(path).suffix.lower()


def format_for(out: str | None, formats: Sequence[str], asked: str | None = None) -> str | None:
    """The format that was asked for, or else the one that the ending of `out` names. The two may not disagree."""
    ending = ending_of(out or "")
    if ending not in _PROMISING:
        return asked
    allowed = formats if asked is None else [asked]
    for format in allowed:
        if ending in _ENDINGS[format].split():
            return format
    working = dict.fromkeys(ending for format in allowed for ending in _ENDINGS[format].split())
    raise jaxdisc.InputError(
        f"{out}: {'this command' if asked is None else f'--format {asked}'} writes no {ending} file. "
        f"End the name in {'one of ' * (len(working) > 1)}{', '.join(working)}."
    )


def check_folder_name(out: str, formats: Sequence[str] = ()) -> None:
    """A new folder may not be named as a file of a format other than `formats`."""
    ending = ending_of(out)
    allowed = [ending for format in formats for ending in _ENDINGS[format].split()]
    if ending in _PROMISING and ending not in allowed and not os.path.lexists(out):
        cure = f"Leave the ending out{', or write one of ' * bool(allowed)}{', '.join(allowed)}."
        raise jaxdisc.InputError(f"{out} would be a folder, and no {ending} file. {cure}")
