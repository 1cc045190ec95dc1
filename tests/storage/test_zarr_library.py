"""The Zarr library is the oracle of what is written, and has no say in it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import zarr

from jaxdisc_storage import merge, pack, zarr_parts
from tests.support.builders import files_of, random_dialogues, random_matrices

OLD = Path(__file__).with_name("version_1.zarr")
COPYING = "import sys, jaxdisc_storage as s; s.merge([sys.argv[1]], 'a.zarr'); s.pack('a.zarr', 'a.zip')"
SETTINGS = {
    "ZARR_DEFAULT_ZARR_FORMAT": "2",
    "ZARR_ARRAY__ORDER": "F",
    "ZARR_JSON_INDENT": "7",
    "ZARR_CODEC_PIPELINE__PATH": "nowhere.Pipeline",
    "ZARR_BUFFER": "zarr.buffer.gpu.Buffer",
    "ZARR_ASYNC__TIMEOUT": "0",
    "BLOSC_COMPRESSOR": "lz4",
    "BLOSC_SHUFFLE": "NOSHUFFLE",
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("float16", [False, True])
def test_zarr_reads_each_array_and_writes_the_same_chunks(float16, packed, tmp_path, monkeypatch):
    monkeypatch.setattr(zarr_parts, "CHUNK_CELLS", 37)
    monkeypatch.setattr(zarr_parts, "_PACKED_HEADS", 4 if float16 else 2)
    matrices = random_matrices(random_dialogues(0, 7))
    for key, data, _ in zarr_parts.part_files(matrices, float16, packed):
        (path := tmp_path / "ours" / key).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    ours = zarr.open_group(tmp_path / "ours", mode="r")
    assert ours.attrs["dialogues"] == [dialogue.to_record() for dialogue in matrices.dialogues]
    for name, values, *_ in zarr_parts.arrays_of(matrices, float16, packed):
        np.testing.assert_array_equal(ours[name][...], values, strict=True)
        zarr.from_array(
            tmp_path / name, data=ours[name], fill_value=ours[name].fill_value, config={"write_empty_chunks": True}
        )
        if ours[name].chunks[1:2] != (2,):  # Zarr lays out a grid of chunks in another order, which its index gives
            assert files_of(tmp_path / name / "c") == files_of(tmp_path / "ours" / name / "c")
    assert ours["attention"].shape[2] % ours["attention"].chunks[2], "the last shard is padded"


def test_no_setting_of_zarrs_changes_a_store(tmp_path):
    (plain := tmp_path / "plain").mkdir()
    pack(merge([OLD], plain / "a.zarr"), plain / "a.zip")
    (other := tmp_path / "other").mkdir()
    subprocess.run([sys.executable, "-c", COPYING, OLD], cwd=other, env=os.environ | SETTINGS, check=True)
    assert files_of(other) == files_of(plain)
