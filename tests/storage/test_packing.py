import shutil
import zipfile
from dataclasses import replace

import h5py
import numpy as np
import pytest

import jaxdisc
from experiments.reliability.damage import contents
from jaxdisc import InputError, open_store
from jaxdisc_storage import StoreError, StoreWriter, is_store, merge, pack, verify
from tests.support.builders import IDENTITY, SAMPLE, dialogue, files_of, random_matrices, write_store

PACKS = ["p.zip", "p.h5"]


@pytest.mark.parametrize("name", PACKS)
def test_there_and_back_gives_the_same_files(sample_store, tmp_path, name):
    packed = pack(sample_store, tmp_path / name)
    assert contents(packed.path) == contents(sample_store.path) and verify(packed).sound
    assert files_of(pack(packed, tmp_path / "back").path) == files_of(sample_store.path)
    assert is_store(packed.path.rename(tmp_path / "any name")) and len(open_store(tmp_path / "any name")) == 24


@pytest.mark.parametrize("name", [*PACKS, "p.zarr"])
def test_float16_and_some_splits_and_layers(store, tmp_path, name):
    packed = pack(store, tmp_path / name, float16=True, splits=["dev"], layers=[2, 0])
    assert packed.ids == ["dev/d0", "dev/x/y"] and packed.identity.layers == (0, 2)
    assert packed["x/y"].dtype == np.float32
    np.testing.assert_array_equal(packed["x/y"], store["x/y"][::2].astype(np.float16))


def test_what_is_left_out_is_gone_and_the_table_stays(sample_store, tmp_path, tiny):
    bare = pack(sample_store, tmp_path / "bare", without=["vectors", "texts", "speakers"])
    everything = b"".join(files_of(bare.path).values())
    assert b"pottery" not in everything and b"Alma" not in everything and not list(bare.path.rglob("vectors"))
    assert bare.omitted == ("texts", "speakers", "vectors") and sample_store.omitted == ()
    assert pack(bare, tmp_path / "again.zip").omitted == bare.omitted
    assert [unit.speaker for unit in bare.dialogue("birthday").units[:4]] == ["spk1", "spk1", "spk2", "spk3"]
    assert next(bare.matrices(bare.ids, vectors=True)).vectors is None
    assert jaxdisc.select(bare).results == jaxdisc.select(sample_store, teacher=None).results
    with pytest.raises(InputError, match=r"packing \(float32, no texts, no speakers, no vectors\), not \(float32\)"):
        jaxdisc.build(SAMPLE, out=bare.path, model=tiny)
    with pytest.raises(InputError, match="No unit has a text"):
        jaxdisc.build(bare.path, out=tmp_path / "other", model="not needed")


@pytest.mark.parametrize("name", PACKS)
def test_values_that_compress_to_nothing_are_not_taken_for_a_bomb(tmp_path, name):
    matrices = random_matrices([dialogue(units=128)])
    with StoreWriter(tmp_path / "zeros", IDENTITY) as writer:
        writer.write(replace(matrices, cells=0 * matrices.cells), 0)
        writer.finish()
    assert not pack(tmp_path / "zeros", tmp_path / name)["a"].any()


def test_hdf5_has_labelled_datasets(store, tmp_path):
    with h5py.File(pack(store, tmp_path / "p.hdf5", float16=True).path) as file:
        attention = next(iter(file["parts"].values()))["attention"]
        assert [axis.label for axis in attention.dims] == ["layer", "head", "cell"] and attention.dtype == "f2"


def test_a_folder_zipped_by_another_program_opens_and_a_zipped_corpus_is_no_store(store, tmp_path):
    assert contents(shutil.make_archive(tmp_path / "other", "zip", tmp_path, "s.zarr")) == contents(store.path)
    with zipfile.ZipFile(tmp_path / "corpus.zip", "w") as archive:
        archive.writestr("test.json", "[]")
    assert not is_store(tmp_path / "corpus.zip")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"splits": ["train"]}, "no split 'train'. Choose from: test, dev"),
        ({"splits": []}, "no split"),
        ({"layers": range(2, 4)}, "no layer 3"),
        ({"without": ["links"]}, "cannot leave out 'links'. Choose from: texts"),
        ({"out": "s3://bucket/p.zip"}, "only a local path"),
    ],
)
def test_bad_options(store, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        pack(store, **{"out": tmp_path / "p.zip"} | options)
    assert list(tmp_path.iterdir()) == [store.path]


@pytest.mark.parametrize("name", PACKS)
def test_a_file_is_replaced_only_by_force_and_only_by_a_whole_one(store, tmp_path, name):
    (tmp_path / name).write_text("precious")
    with pytest.raises(StoreError, match="--force"):
        pack(store, tmp_path / name)
    last = next(path for path in store.path.glob("parts/*/zarr.json") if "x/y" in path.read_text()).parent
    (last / "attention/c/0/0/0").unlink()
    with pytest.raises(StoreError, match="it is missing"):
        pack(store, tmp_path / name, force=True)
    assert (tmp_path / name).read_text() == "precious" and len(list(tmp_path.iterdir())) == 2


def test_unpacking_again_repairs(store, tmp_path):
    packed, sound = pack(store, tmp_path / "p.zip"), files_of(store.path)
    next(store.path.glob("parts/*/zarr.json")).unlink()
    assert files_of(pack(packed, store.path).path) == sound


def test_merging_keeps_the_order_a_repeat_once_and_all_licences(tmp_path):
    a, b, c = (dialogue(id) for id in "abc")
    first = pack(write_store(tmp_path / "1", [b, a]), tmp_path / "1.zip", licence="mit")
    second = pack(write_store(tmp_path / "2", [a, c], seed=1), tmp_path / "2.h5", licence="cc-by-4.0")
    for name in ("merged", "merged", "merged.zip"):
        merged = merge([first, second], tmp_path / name)
        assert merged.dialogues() == [b, a, c] and merged.describe()["licence"] == "mit AND cc-by-4.0"
        np.testing.assert_array_equal([merged["a"], merged["c"]], [first["a"], second["c"]])


@pytest.mark.parametrize(
    ("other", "changes", "message"),
    [
        (dialogue("b"), {"template": "{text}"}, "template '{text}', not 'spk"),
        (dialogue("a", ["a says 0", "no", "a says 2"]), {}, "the text of unit 1 is 'a says 1', not 'no'"),
    ],
)
def test_what_cannot_be_merged_is_named_before_anything_is_written(tmp_path, other, changes, message):
    stores = [write_store(tmp_path / "1", [dialogue("a")]), write_store(tmp_path / "2", [other], **changes)]
    with pytest.raises(StoreError, match=message):
        merge(stores, tmp_path / "merged")
    assert not (tmp_path / "merged").exists()


def test_the_commands(cli, sample_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for split in ("dev", "test"):
        options = f"--splits {split} --layers 1-2 --float16 --without texts,vectors --licence mit --credit Us".split()
        assert (
            cli("pack", sample_store.path, f"{split}.h5", *options)[0] == f"{split}.h5 holds 12 dialogues: {split}.\n"
        )
    assert "24 dialogues: dev, test" in cli("merge", "dev.h5", "test.h5", "--out", "all.zip")[0]
    card = " ".join(cli("info", "all.zip")[0].split())
    for fact in ('--- license: "mit" ---', "layers 1-2", "as float16", "left out texts, vectors", "credit Us"):
        assert fact in card
    assert "all.zip is sound: 24 dialogues" in cli("verify", "all.zip")[0]
    assert "oracle" in cli("select", "all.zip")[0]
    assert "only a local folder" in cli("build", "--out", "new.zip", code=2)[1]
