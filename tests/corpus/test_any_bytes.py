"""Whatever a file holds, every reader gives sound dialogues or an InputError."""

import io
import json
import os
import random
import shutil
import time
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxdisc import InputError, InputFormat, read_corpus, render
from jaxdisc.corpus.readers import READERS
from tests.support.cafe import FOLDER, SAMPLES, files_in, write_zip
from tests.support.exports import EXPORTS

pytestmark = pytest.mark.filterwarnings("ignore::jaxdisc.InputWarning")

FILES = files_in(FOLDER)
PIECES = [*'\n\r\t ,;:"[]{}<>-|#_09', "null", "[]", "{}", "1e999", "-1", "\\ud83d", "-->", "\u2028", "²", "9" * 5_000]
OPTIONS = [{}, {"cut": "thread,day,blank", "gap": 1}, {"sentences": True}]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(FOLDER, tmp_path_factory.mktemp("edited") / "samples")


def slips(rng):
    pieces = [rng.choice([rng.choice(PIECES).encode(), rng.randbytes(rng.randrange(4))]) for _ in range(3)]
    return [(rng.randrange(1_000), rng.randrange(10), piece) for piece in pieces[: rng.randint(1, 3)]]


def edited(data, edits):
    for where, length, piece in edits:
        at = where * len(data) // 1_000
        data = data[:at] + piece + data[at + length :]
    return data


def check(path, **options):
    """Whether it is accepted."""
    dialogues = []
    with suppress(InputError):
        dialogues = read_corpus(path, input_format=InputFormat(**options))
    if dialogues:
        assert read_corpus(dialogues) == dialogues  # the checks of a record hold
        json.dumps([dialogue.to_record() for dialogue in dialogues], allow_nan=False)
        assert render(dialogues, "csv").encode()
    return bool(dialogues)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.slow
def test_a_sample_with_slips(folder, name):
    source = name.split("/")[0].replace("annotation", "ascii")
    rng = random.Random(name)
    accepted = 0
    try:
        for _ in range(50):
            (folder / name).write_bytes(edited(FILES[name], slips(rng)))
            accepted += check(folder / source, name=SAMPLES[source][0], **rng.choice(OPTIONS))
    finally:
        (folder / name).write_bytes(FILES[name])
    assert accepted >= (1 if ".json" in name else 4)  # few slips leave JSON sound


def test_any_bytes_under_every_reader(folder):
    rng = random.Random(0)
    noise = [rng.randbytes(rng.randrange(30)) for _ in range(20)]
    noise += ["".join(rng.choices(PIECES, k=rng.randrange(12))).encode() for _ in range(30)]
    accepting = set()
    others = [EXPORTS[name].read_bytes() for name in ("telegram-html", "elan", "parquet")]
    for data in [*noise, *FILES.values(), *others]:
        (folder / "any").write_bytes(data)
        accepting |= {name for name in [None, *READERS] if check(folder / "any", name=name)}
    assert accepting == {None, *READERS}


def test_a_damaged_zip(folder):
    rng = random.Random(0)
    data = write_zip(io.BytesIO(), files_in(FOLDER / "slack")).getvalue()
    accepted = 0
    for _ in range(100):
        (folder / "any").write_bytes(edited(data, [(at, len(piece), piece) for at, _, piece in slips(rng)]))
        accepted += check(folder / "any")
    assert 5 <= accepted < 100  # a slip in a member's date does no harm


@given(st.text(st.sampled_from("😀→£é\u200e你 a!"), min_size=1))
def test_utf_8_is_never_taken_for_windows_1252(folder, text):
    (folder / "any").write_bytes(f"A: x{text}x".encode())
    assert read_corpus(folder / "any")[0].units[0].text == f"x{text}x"


ROUNDS = int(os.environ.get("JAXDISC_FUZZ_ROUNDS", 8))
EXPORTED = {name: path for name, path in EXPORTS.items() if path.is_file()}
VALUES = [None, True, -1, 1e308, 10**30, "", "x", "0", "\ud83d", [], [[]], [None], [{}], {}, {"name": {}}, {"text": 1}]


def with_other_values(value, rng):
    if rng.random() < 0.02:
        return rng.choice(VALUES)
    if isinstance(value, dict):
        return {name: with_other_values(item, rng) for name, item in value.items() if rng.random() > 0.02}
    return [with_other_values(item, rng) for item in value] if isinstance(value, list) else value


def with_other_lines(data, rng):
    lines = data.splitlines(keepends=True)
    for _ in range(rng.randrange(3)):
        donor = rng.choice([data, data, rng.choice([*EXPORTED.values()]).read_bytes()])
        at = rng.randrange(len(lines) + 1)
        lines[at : at + rng.randrange(3)] = rng.sample(donor.splitlines(keepends=True), rng.randrange(2))
    slips = [(rng.randrange(1_000), rng.randrange(4), rng.choice(PIECES).encode()) for _ in range(rng.randrange(3))]
    return edited(b"".join(lines), slips)


@pytest.mark.slow
def test_a_seeded_fuzz_of_each_layout(tmp_path):
    accepted = []
    for name, sample in EXPORTED.items():
        rng = random.Random(name)
        data = sample.read_bytes()
        path = tmp_path / sample.name
        for _ in range(ROUNDS):
            if path.suffix == ".json" and not name.startswith("youtube"):  # which are JSON Lines
                path.write_text(json.dumps(with_other_values(json.loads(data), rng)))
            else:
                path.write_bytes(with_other_lines(data, rng))
            accepted.append(check(path, **rng.choice(OPTIONS[:2])))
    assert sum(accepted) > len(accepted) / 2


@pytest.mark.slow
@pytest.mark.parametrize("name", [n for n, path in EXPORTED.items() if path.suffix not in (".json", ".docx", ".xlsx")])
def test_a_long_run_of_one_piece_hangs_no_layout(name, tmp_path):
    rng = random.Random(name)
    data = EXPORTED[name].read_bytes()
    for _ in range(ROUNDS // 4):
        run = rng.choice([*' \t\n:"@([<->1a', "a ", ": ", "\n>", "\n-", "1:", "\x15"]).encode() * 30_000
        (tmp_path / "long").write_bytes(edited(data, [(rng.randrange(1_000), 0, run)]))
        start = time.process_time()
        with suppress(InputError):
            read_corpus(tmp_path / "long")
        assert time.process_time() - start < 5, run[:2]  # a quadratic step would take far longer
