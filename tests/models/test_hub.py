"""Models from a Hub on loopback, which answers as the real one does."""

import hashlib
import json
import shutil
import threading
from types import SimpleNamespace
from urllib.parse import unquote

import numpy as np
import pytest
import sentencepiece
from huggingface_hub import constants, logging
from safetensors.numpy import load_file, save_file

from experiments.reliability.server import Handler
from jaxdisc import InputError
from jaxdisc.attention.tokens import tokenise
from jaxdisc.models.checkpoint.find import find_checkpoint
from jaxdisc.models.checkpoint.load import load_model
from tests.support.builders import SAMPLE
from tests.support.hub import serving_as_hub

NAME = "someone/model"
COMMIT = "c" * 40


class Hub(Handler):
    def do_GET(self):
        files = sorted(self.server.folder.iterdir())
        if "/resolve/" in self.path:
            return self.send_content(self.server.folder / unquote(self.path.rpartition("/")[2]))
        listing = [{"type": "file", "path": file.name, "size": file.stat().st_size, "oid": "0"} for file in files]
        facts = {"id": NAME, "sha": COMMIT, "siblings": [{"rfilename": file.name} for file in files]}
        self.answer(200, json.dumps(listing if "/tree/" in self.path else facts).encode())

    do_HEAD = do_GET

    def send_content(self, path):
        content = path.read_bytes()
        headers = {"ETag": hashlib.sha1(content).hexdigest(), "X-Repo-Commit": COMMIT}
        self.answer(200, content if self.command == "GET" else b"", headers | {"Content-Length": str(len(content))})


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "model")


@pytest.fixture
def hub(folder, tmp_path):
    return lambda handler=Hub: serving_as_hub(folder, handler, tmp_path / "cache")


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (401, {"X-Error-Code": "GatedRepo"}),
        (403, {"X-Error-Code": "GatedRepo"}),
        (403, {"X-Error-Message": "Please enable access to public gated repositories in your token settings."}),
    ],
)
def test_a_gated_model_says_to_ask_for_access(hub, status, headers):
    class Gated(Hub):
        def send_content(self, path):
            self.answer(status, b"", headers)

    with hub(Gated), pytest.raises(InputError, match=f"'{NAME}' is gated. Ask for access .* `hf auth login`"):
        find_checkpoint(NAME)


def test_a_download_that_keeps_dropping_is_one_error_and_the_next_try_works(hub, tiny, monkeypatch):
    class Dropping(Hub):
        drops = True

        def answer(self, status, body, headers=None):
            if self.drops and self.command == "GET" and self.path.endswith(".safetensors"):
                body, self.close_connection = b"", True
            super().answer(status, body, headers)

    monkeypatch.setattr("huggingface_hub.file_download.time", SimpleNamespace(sleep=lambda _: None))
    with hub(Dropping):
        with pytest.raises(InputError, match=f"The download of the model '{NAME}' broke off .* again"):
            load_model(NAME, "float32")
        Dropping.drops = False
        assert load_model(NAME, "float32").digests == load_model(tiny, "float32").digests


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(hub, tmp_path):
    (tmp_path / "cache").touch()
    with hub(), pytest.raises(NotADirectoryError, match="cache"):
        find_checkpoint(NAME)


def test_a_repository_with_pytorchs_file_alone_loads_without_a_word(hub, folder, tiny, caplog):
    torch = pytest.importorskip("torch")
    weights = folder / "model.safetensors"
    torch.save({name: torch.tensor(value) for name, value in load_file(weights).items()}, folder / "pytorch_model.bin")
    weights.unlink()
    log = logging.get_logger()
    log.addHandler(caplog.handler)
    try:
        with hub():
            assert load_model(NAME, "float32").digests == load_model(tiny, "float32").digests
    finally:
        log.removeHandler(caplog.handler)
    assert not caplog.text


def test_a_tokenizer_with_bpe_codes_as_bertweet_and_phobert_have(hub, folder):
    for name in ("vocab.json", "merges.txt"):
        (folder / name).unlink()
    (folder / "config.json").write_text(json.dumps({"model_type": "roberta", "tokenizer_class": "PhobertTokenizer"}))
    (folder / "vocab.txt").write_text("h@@ 1\ni 1\nhi 1\n")
    (folder / "bpe.codes").write_text("h i</w> 1\n")
    with hub():
        tokenizer = find_checkpoint(NAME).read_tokenizer()
    (ids,) = tokenise(["hi i"], tokenizer)
    assert tokenizer.convert_ids_to_tokens(ids) == ["hi", "i"]


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_second_load_leaves_the_tokens_on_disk_and_gives_the_same_rows(hub, tmp_path, monkeypatch, precision):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with hub():
        first, again = (load_model(NAME, precision, revision=COMMIT) for _ in range(2))
    assert isinstance(again.tokens, np.memmap) and not isinstance(first.tokens, np.memmap)
    ids = np.arange(len(first.tokens))[::-1]
    np.testing.assert_array_equal(again.embeddings(ids), first.embeddings(ids))


def test_a_commit_that_is_in_the_cache_asks_nothing_until_a_file_is_missing(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with hub():
        first = load_model(NAME, "float32", revision=COMMIT)
        with monkeypatch.context() as patch:
            patch.delattr("jaxdisc.models.checkpoint.find.download")
            again = load_model(NAME, "float32", revision=COMMIT)
        assert (again.digests, again.checkpoint.revision) == (first.digests, COMMIT)
        for name in ("model.safetensors", "merges.txt"):
            (first.checkpoint.folder / name).unlink()
        assert load_model(NAME, "float32", revision=COMMIT).digests == first.digests
        assert (first.checkpoint.folder / "merges.txt").is_file()


def test_shards_are_those_that_the_index_names(hub, folder, tiny):
    tensors = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").rename(folder / "model.fp16.safetensors")
    shard_of = {name: f"weights[{number % 2}].safetensors" for number, name in enumerate(tensors)}
    for shard in set(shard_of.values()):
        save_file({name: value for name, value in tensors.items() if shard_of[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))
    with hub():
        model = load_model(NAME, "float32")
    assert model.digests == load_model(tiny, "float32").digests
    assert {path.name for path in model.checkpoint.folder.glob("*.safetensors")} == set(shard_of.values())


@pytest.mark.parametrize("silent_on", ["/api/", "/tree/"])
def test_a_hub_that_never_answers_is_given_up_and_the_cache_serves(silent_on, hub, monkeypatch, caplog):
    over = threading.Event()

    class Silent(Hub):
        answers = False

        def do_GET(self):
            if self.answers or silent_on not in self.path:
                super().do_GET()
            else:
                over.wait(20)

    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.6)
    caplog.set_level("INFO", "jaxdisc")
    with hub(Silent):
        with pytest.raises(InputError, match="the Hugging Face Hub is out of reach"):
            find_checkpoint(NAME)
        assert "Waiting for the Hugging Face Hub at 127.0.0.1, for up to 0.6 s" in caplog.text
        Silent.answers = True
        with monkeypatch.context() as patch:
            patch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 20)
            find_checkpoint(NAME)
        Silent.answers = False
        assert find_checkpoint(NAME).revision == COMMIT
        over.set()


@pytest.mark.parametrize(
    ("kind", "name", "options", "shift"),
    [
        ("xlm-roberta", "sentencepiece.bpe.model", {"model_type": "unigram"}, 1),
        ("llama", "tokenizer.model", {"model_type": "bpe", "normalization_rule_name": "identity"}, 0),
    ],
)
def test_a_sentencepiece_file_alone_is_a_tokenizer(kind, name, options, shift, hub, folder):
    texts = [unit.text for dialogue in SAMPLE for unit in dialogue.units]
    for old in ("vocab.json", "merges.txt"):
        (folder / old).unlink()
    (folder / "config.json").write_text(json.dumps({"model_type": kind}))
    with (folder / name).open("wb") as file:
        options |= {"vocab_size": 300, "character_coverage": 1, "minloglevel": 2, "num_threads": 1}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(texts), model_writer=file, **options)
    theirs = sentencepiece.SentencePieceProcessor(str(folder / name)).encode(texts[:30])
    with hub():
        for _ in range(2):  # the second time from the memo, where there is one
            ours = tokenise(texts[:30], find_checkpoint(NAME).bare_tokenizer())
            assert [list(ids) for ids in ours] == [[id + shift for id in ids] for ids in theirs]

    (folder / name).write_bytes(b"half a file")
    with pytest.raises(InputError, match=f"{name} is damaged") as raised:
        find_checkpoint(folder).read_tokenizer()
    assert "tiktoken" not in str(raised.value)
