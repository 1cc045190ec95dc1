"""`info`, `verify`, `pack` and `merge`: the commands that look after a store."""

import json
from typing import Any

import jaxdisc
from jaxdisc.cli.endings import check_folder_name
from jaxdisc.cli.options import AddCommand, add_force, add_json, read_layers
from jaxdisc.cli.output import print_holdings

_STORE = "a folder, a .zip or .h5 file, a URL of either, or `sample`"
_OUT = "a .zip or .h5 file, or else a folder"


def add_commands(command: AddCommand) -> None:
    info = command("info", "print a store's dataset card", _info, "chat.zarr", "sample")
    verify = command("verify", "check all of a store, and list the dialogues that damage affects", _verify, "chat.zarr")
    for parser in (info, verify):
        parser.add_argument("store", metavar="STORE", help=_STORE)
        add_json(parser)

    pack = command(
        "pack",
        "copy a store to one file, or back to a folder",
        _pack,
        "chat.zarr chat.zip --float16 --without texts,speakers,vectors",
        "chat.zarr chat.h5 --splits dev,test --layers 8-11",
        "chat.zip chat.zarr",
    )
    add = pack.add_argument
    add("store", metavar="STORE", help=_STORE)
    add("out", metavar="OUT", help=_OUT)
    add("--float16", action="store_true", help="keep attention to three digits, in half the bytes")
    add("--splits", type=_words, metavar="S,S", help="only these splits")
    add("--layers", type=read_layers, metavar="A-B", help="only these layers, which keep their numbers")
    add(
        "--without",
        type=_words,
        metavar="WHAT",
        help="leave out any of texts,speakers,vectors; vectors go with the texts, and names within texts stay",
    )
    add("--licence", metavar="ID", help="for the card, such as cc-by-nc-sa-4.0")
    add("--credit", metavar="TEXT", help="for the card: who made the corpus")
    add_force(pack)

    merge = command("merge", "join stores of the same model, or shards", _merge, "shards/*.zarr --out chat.zarr")
    merge.add_argument("stores", nargs="+", metavar="STORE", help=_STORE)
    merge.add_argument("--out", required=True, metavar="STORE", help=_OUT)
    add_force(merge)


def _pack(**options: Any) -> None:
    from jaxdisc_storage import pack

    check_folder_name(options["out"], ["store", "pack"])
    print_holdings(pack(**options))


def _merge(**options: Any) -> None:
    from jaxdisc_storage import merge

    check_folder_name(options["out"], ["store", "pack"])
    print_holdings(merge(**options))


def _verify(store: str, as_json: bool) -> None:
    from jaxdisc.wording import counted, printable
    from jaxdisc_storage import verify

    found = verify(store)
    lines = [f"damaged   {file}: {reason}" for file, reason in found.damaged.items()]
    lines += [f"affected  {key}" for key in found.affected]
    sound = f"{store} is sound: {counted(found.dialogues, 'dialogue')} in {counted(found.files, 'file')}."
    print(json.dumps(found.to_dict(), indent=2) if as_json else "\n".join(map(printable, lines or [sound])))
    if not found.sound:
        raise jaxdisc.InputError(
            f"{store} has {counted(len(found.damaged), 'damaged file')}, affecting {len(found.affected):,} of "
            f"{counted(found.dialogues, 'dialogue')}. Copy it again; or, for a folder, run the command that built "
            "it, which redoes only those."
        )


def _info(store: str, as_json: bool) -> None:
    facts = jaxdisc.Store(store).describe()
    print(json.dumps(facts, indent=2) if as_json else _card(facts))


def _card(facts: dict[str, Any]) -> str:
    """Markdown that reads well in a terminal, and that the Hugging Face Hub takes as a README."""
    from jaxdisc.printing import table
    from jaxdisc.wording import counted, printable
    from jaxdisc_storage.manifest import Shard, spelt

    size = f"{counted(facts['parts'], 'part')}, {facts['bytes'] / 1e6:,.1f} MB"
    settings = {
        "model": facts["model"] + (f" at revision {facts['revision']}" if facts["revision"] else ""),
        "weights": facts["weights"],
        "attention": f"layers {spelt(facts['layers'])}, {counted(facts['heads'], 'head')} each",
        "vectors": facts["vector_layer"] is not None and f"the input of layer {facts['vector_layer']}",
        "template": facts["template"],
        "start token": facts["causal"] and ("read" if facts["start_token"] else "none"),
        "precision": facts["precision"] + (", stored as float16" if facts["float16"] else ""),
        "window": f"{counted(facts['window'], 'token')}, overlapping by {facts['overlap']:g}",
        "left out": ", ".join(facts["omitted"]),
        "not gold": facts["guessed_links"] and f"{counted(facts['guessed_links'], 'link')} that a parser guessed",
        "only": facts["shard"] and str(Shard(**facts["shard"])),
        "licence": facts["licence"] or "not stated",
        "credit": facts["credit"],
        "format": f"version {facts['format_version']}, {size}",
        "built with": ", ".join(f"{name} {'/'.join(versions)}" for name, versions in facts["libraries"].items()),
    }
    columns = ["dialogues", "labelled", "units", "tokens", "links"]
    splits = [[split, *(f"{counts[name]:,}" for name in columns)] for split, counts in facts["splits"].items()]
    known_settings = [(name, value) for name, value in settings.items() if value]
    tables = [table(known_settings, "<<"), table([["split", *columns], *splits], "<>>>>>")]
    sections = [
        f"# The attention of {printable(facts['model'])} over {counted(facts['dialogues'], 'dialogue')}",
        "Each head's attention between the units of each dialogue. `jaxdisc select` and `jaxdisc parse` read it "
        "without the model.",
        *("    " + block.replace("\n", "\n    ") for block in tables),
    ]
    if facts["licence"]:
        sections.insert(0, f"---\nlicense: {json.dumps(facts['licence'])}\n---")
    return "\n\n".join(sections)


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]
