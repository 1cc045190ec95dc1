"""What a pack leaves out is nowhere in it, and what it does not leave out is all there."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import jaxdisc
from jaxdisc import Dialogue, Link, Unit
from jaxdisc_storage import StoreError, StoreWriter, merge, omissions, open_store, pack, pack_and_merge, verify
from tests.support.builders import IDENTITY, files_of, random_matrices, write_store

WITH_VECTORS = Path(__file__).parents[1] / "release/0.1.0/whole.zarr"
UNITS = (
    Unit("Ann Lee", "the tests came back", "0:12", "17.ann@clinic.example", 12.0),
    Unit("王伟", "and?", "0:20", "m2", 20.0),
    Unit("Ann Lee", "all clear", "0:31", "m3", 31.0),
    Unit("Bo", "good", "0:40", "m4", 40.0),
)
LINKS = (Link(0, 1, origin="file"), Link(1, 2, origin="guess"), Link(2, 3))
CHAT = Dialogue("chat-7", "test", UNITS, LINKS, (1, 3))


def has_vectors(store):
    return next(store.matrices(store.ids, vectors=True)).vectors is not None


def test_the_vectors_go_with_the_texts(tmp_path):
    bare = pack(WITH_VECTORS, tmp_path / "bare", without=["texts"])
    assert bare.omitted == ("texts", "vectors") and not has_vectors(bare) and not list(bare.path.rglob("vectors"))
    assert has_vectors(pack(WITH_VECTORS, tmp_path / "unnamed", without=["speakers"]))


def test_the_vectors_go_with_speakers_that_the_model_read():
    manifest = open_store(WITH_VECTORS)._manifest
    named = replace(manifest, identity=replace(manifest.identity, template="{speaker}: {text}"))
    assert omissions.manifest_without(named, ["speakers"]).identity.vector_layer is None


def test_a_pack_that_kept_them_loses_them_in_any_copy(tmp_path, monkeypatch):
    def keeping_vectors(manifest, omitted):
        return replace(manifest, packing=replace(manifest.packing, omitted=tuple(omitted)))

    with monkeypatch.context() as patch:
        patch.setattr(pack_and_merge, "manifest_without", keeping_vectors)
        telling = pack(WITH_VECTORS, tmp_path / "telling.zip", without=["texts"], splits=["dev"])
    bare = pack(WITH_VECTORS, tmp_path / "bare.zip", without=["texts"], splits=["test"])
    merged = merge([telling, bare], tmp_path / "merged")
    assert has_vectors(telling) and len(merged) == 8
    assert not has_vectors(merged) and not has_vectors(pack(telling, tmp_path / "again.zip"))


@pytest.mark.parametrize(
    ("without", "telling", "secrets"),
    [
        ("texts", ["Biopsy results", "检查结果"], ["Biopsy", "came back", "\\u68c0"]),
        ("speakers", ["Chat with Ann Lee", "annex_ann_2024", "与王伟的聊天"], ["Ann", "ann", "clinic", "\\u738b"]),
    ],
)
def test_ids_tell_nothing_of_what_is_left_out(tmp_path, without, telling, secrets):
    store = write_store(tmp_path / "s", [CHAT, *(replace(CHAT, id=id) for id in telling)], part=2)
    for _ in range(2):  # the second finds all in place
        bare = pack(store, tmp_path / "bare", without=[without])
    assert len(bare) == len(store) and bare.ids[0] == CHAT.key and bare.dialogue(CHAT.id).units[1].source_id == "m2"
    before, after = (b"".join(files_of(found.path).values()) for found in (store, bare))
    assert [secret for secret in secrets if secret.encode() not in before or secret.encode() in after] == []


def test_times_and_origins_survive_every_copy(tmp_path):
    store = write_store(tmp_path / "s", [CHAT])
    for name in ("a.zip", "b.h5", "c.zarr"):
        store = merge([pack(store, tmp_path / name)], tmp_path / f"merged-{name}")
        assert verify(store).sound and store.dialogue(CHAT.id).to_record() == CHAT.to_record()
    facts = store.describe()
    assert (facts["splits"]["test"]["links"], facts["guessed_links"]) == (2, 1)


@pytest.mark.slow
def test_a_built_store_names_its_known_units_for_a_reader_without_origins(tmp_path):
    store = jaxdisc.build([replace(CHAT, labelled=None)], out=tmp_path, model=WITH_VECTORS.with_name("model"))
    assert store.dialogue(CHAT.id).to_record() == CHAT.to_record()


def test_another_reading_of_the_times_is_not_taken_for_the_stored_one(tmp_path):
    hours = replace(CHAT, units=tuple(replace(unit, at=unit.time) for unit in UNITS))
    with pytest.raises(StoreError, match=r"time, as read, of unit 0 is 12\.0, not '0:12'"):
        merge([write_store(tmp_path / "1", [CHAT]), write_store(tmp_path / "2", [hours])], tmp_path / "both")


def test_a_store_without_either_is_repaired_from_dialogues_that_have_them(tmp_path):
    given = replace(CHAT, links=LINKS[:1])
    plain = replace(given, units=tuple(replace(unit, at=None) for unit in UNITS), links=(Link(0, 1),))
    store = write_store(tmp_path / "s", [plain])
    shutil.rmtree(next(path for path in store.path.glob("parts/*") if path.is_dir()))
    with StoreWriter(store.path, IDENTITY) as writer:
        assert writer.missing([given]) == []
        writer.write(random_matrices(*writer.damaged([given])), 0)
        writer.finish()
    assert verify(store).sound
