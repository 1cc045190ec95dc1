"""Several exports of one channel are one log."""

import csv
from random import Random

import pytest

import jaxdisc
from tests.conversations.chats import by_light


def messages(count, seed=0, day=14):
    """Rows of id, time, speaker and text, with some that are the same but for their id."""
    random = Random(seed)
    return [
        [
            5000 + n,
            f"2024-03-{day} 10:{n // 2:02}",
            random.choice(["ann", "bob", "cy"]),
            random.choice(["ok", f"word {seed} {n}"]),
        ]
        for n in range(count)
    ]


def export(path, rows, ids=True, more=()):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(row[not ids :] for row in [["id", "time", "speaker", "text", *more], *rows])
    return path


def texts(found):
    return [[unit.text for unit in dialogue.units] for dialogue in found.dialogues]


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_overlapping_exports_are_the_whole_log_with_the_later_edit(tmp_path, ids, seed):
    random = Random(seed)
    rows = messages(60, seed)
    start, stop = 2 * random.randint(0, 10), 2 * random.randint(15, 25)
    rows[24][2:] = ["dee", "a typo"]
    files = [export(tmp_path / "today.csv", rows[:stop], ids)]
    rows[24][3] = "something else entirely"
    files.append(export(tmp_path / "tomorrow.csv", rows[start:], ids))
    random.shuffle(files)
    assert texts(by_light(files)) == texts(by_light(tmp_path)) == [[row[3] for row in rows]]


def test_a_thread_keeps_its_id_when_the_log_grows_at_either_end_or_is_edited():
    def ids(rows):
        units = tuple(jaxdisc.Unit(speaker, text, time, str(id)) for id, time, speaker, text in rows)
        found = by_light(jaxdisc.Dialogue(str(len(rows)), "chat", units, ()))
        return {thread.messages[0].source_id: thread.id for thread in found}

    rows = messages(40)
    before = ids(rows[10:30])
    rows[10][3] = "edited"
    after = ids(rows)
    kept = before.keys() & after.keys()
    assert kept and all(before[id] == after[id] for id in kept) and len(set(after.values())) == len(after)


def test_exports_that_follow_each_other_join_by_their_name(tmp_path):
    days = [messages(10, day, day) for day in (14, 15)]
    for names in (["help-2024-03-14", "help-2024-03-15"], ["a/result", "b/result"]):
        files = [export(tmp_path / f"{name}.csv", rows, ids=False) for name, rows in zip(names, days, strict=True)]
        assert texts(by_light(files)) == [[row[3] for rows in days for row in rows]]
    files = [
        export(tmp_path / f"{name}.csv", rows, ids=False) for name, rows in zip(["help", "dev"], days, strict=True)
    ]
    assert len(by_light(files).dialogues) == 2


def test_two_channels_of_one_time_stay_apart_whatever_their_names_and_ids(tmp_path):
    files = [export(tmp_path / folder / "result.csv", messages(40, seed)) for seed, folder in enumerate("ab")]
    with pytest.warns(jaxdisc.InputWarning, match="Ids repeat"):
        assert [len(own) for own in texts(by_light(files))] == [40, 40]


def test_logs_without_dates_join_where_they_overlap(tmp_path):
    lines = [f"[09:{n:02}] <user{n % 3}> message {n}\n" for n in range(20)]
    for name, own in (
        ("a.log", lines[:12]),
        ("b.log", lines[8:]),
        ("c.log", [line.replace("message", "word") for line in lines]),
    ):
        (tmp_path / name).write_text("".join(own))
    assert texts(by_light(tmp_path)) == [[f"{word} {n}" for n in range(20)] for word in ("message", "word")]


def test_the_links_of_both_exports_are_kept(tmp_path):
    rows = [[*row, {3: 5001, 9: 5006, 18: 5007, 19: 5002}.get(n, "")] for n, row in enumerate(messages(20))]
    files = [export(tmp_path / f"{n}.csv", own, more=["reply_to"]) for n, own in enumerate((rows[:12], rows[6:]))]
    with pytest.warns(jaxdisc.InputWarning, match="pointing nowhere"):
        given = {m.index: m.parent for thread in by_light(files) for m in thread.messages if m.given}
    assert given == {3: 1, 9: 6, 18: 7, 19: 2}


def test_labels_of_the_exports_apart_still_hold_and_so_do_those_of_the_joined_log(tmp_path):
    rows = messages(20)
    files = [export(tmp_path / "a.csv", rows[:12]), export(tmp_path / "b.csv", rows[6:])]
    for logs in (jaxdisc.read_corpus(files), by_light(files).dialogues):
        labels = [jaxdisc.Dialogue(d.id, d.split, d.units, (jaxdisc.Link(0, 5),), (5,)) for d in logs]
        found = by_light(files, labels=labels)
        assert [m.parent for thread in found for m in thread.messages if m.origin == "label"] == [0] * len(logs)
