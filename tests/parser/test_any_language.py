"""Names, questions and likeness in any script, and what the file's own links tell."""

from dataclasses import replace

import numpy as np
import pytest

import jaxdisc
from jaxdisc import Dialogue, Link, Unit
from jaxdisc.parser.features import shortlist
from jaxdisc.parser.features.history import NOBODY
from jaxdisc.parser.run import find_links
from jaxdisc.parser.training.labels import choose_labelled
from jaxdisc.parser.training.ranker import TYPES
from tests.parser.conftest import batch_of
from tests.parser.test_light import LIGHT, RANKER, chat, rows
from tests.support.channels import busy_channel


@pytest.mark.parametrize(
    ("speaker", "text", "named"),
    [
        ("田中太郎", "それは田中さんが知っていますよ", True),
        ("小明", "我觉得小明说得对", True),
        ("kenji", "これはkenjiさんの設定です", True),
        ("김민수", "김민수님 감사합니다", True),
        ("(mod) marina_k", "thanks marina", True),
        ("Mara Lind | Support", "I asked @maralind about it", True),
        ("Олег Орлов", "Олег, спасибо", True),
        ("小明", "明天见", False),
        ("Mara Lind", "write to help@mara.example", False),
    ],
)
def test_names(speaker, text, named):
    assert rows((speaker, "a"), ("tom", text))["named"][1] == (hash(speaker) if named else NOBODY)


def test_question_marks():
    questions = [
        "ok?",
        "好吗\uff1f",
        "هل هذا\u061f",
        "\xbfvienes",
        "πώς είσαι;",
        "Ո\u055eվ է",
        "ማን ነው\u1367",
        "so \u2753",
    ]
    assert rows(*(("a", text) for text in [*questions, "x = 1;"]))["asks"].tolist() == [True] * len(questions) + [False]


def test_likeness_against_sets_of_substrings():
    rng = np.random.default_rng(0)
    texts = [
        "".join(rng.choice(list(rng.choice(["abc ", "где ", "山川人日"])), rng.integers(0, 14))) for _ in range(130)
    ]
    logs = chat(*(("p", text) for text in texts[:120])), chat(*(("p", text) for text in texts[120:]))
    found = RANKER.shortlist(batch_of(*logs)).links.band.likeness

    def runs(text):
        text = f" {' '.join(text.split())} "
        sizes = [2 if letter > "\u3040" else 4 for letter in text]
        return {text[at : at + size] for at, size in enumerate(sizes) if at + size <= len(text)}

    expected = np.zeros_like(found)
    for unit, text in enumerate(texts):
        for run in runs(text):
            earlier = range(120 if unit >= 120 else max(unit - 100, 0), unit)
            sharers = [other for other in earlier if run in runs(texts[other])]
            for other in sharers if len(sharers) <= shortlist._GRAM_SHARERS else ():
                expected[unit, unit - other - 1] += round(np.log(100 / len(sharers)) ** 2)
    assert expected.any() and np.array_equal(found, expected)


@pytest.mark.parametrize("parser", ["light", "general"])
@pytest.mark.parametrize(
    "texts",
    [
        [
            "打印机连不上网络怎么办\uff1f",
            "明天的会议几点开始\uff1f",
            "晚饭有人一起吃火锅吗\uff1f",
            "打印机连不上网络就先重启路由器",
        ],
        [
            "Почему принтер не печатает?",
            "Когда завтра встреча?",
            "Кто идёт обедать?",
            "Принтеры не печатают без драйвера",
        ],
    ],
)
def test_an_answer_finds_its_question_without_spaces_or_equal_words(parser, texts):
    log = chat(*((f"p{number}", text, 600 + 20 * number) for number, text in enumerate(texts)))
    assert jaxdisc.parse(log, parser=parser)[0].links[-1].parent == 0


@pytest.mark.parametrize("parser", ["light", "general"])
@pytest.mark.parametrize(("asker", "helper"), [("ann", 2), ("bob", 3)])
def test_thanks_go_to_whoever_the_file_says_has_answered(parser, asker, helper):
    lines = [
        ("ann", "how do I log in?"),
        ("bob", "how do I pay?"),
        ("cy", "see the first page"),
        ("dee", "try the menu"),
    ]
    units = tuple(Unit(*line, 30 * number) for number, line in enumerate([*lines, (asker, "thanks, that worked")]))
    log = Dialogue("help", "chat", units, (Link(0, 2, origin="file"), Link(1, 3, origin="file")), (2, 3))
    (found,) = jaxdisc.threads(log, parser=parser).dialogues
    assert found.links[-1].parent == helper
    assert [link.type for link in found.links if link.origin == "file"] == [
        TYPES[0] if parser == "general" else None
    ] * 2


def test_a_fit_does_not_learn_the_types_that_threads_gave():
    log = busy_channel(60)
    log = replace(log, links=tuple(Link(unit - 2, unit) for unit in range(9, 60, 3)), labelled=tuple(range(9, 60, 3)))
    (found,) = jaxdisc.threads(log).dialogues
    (chosen,) = choose_labelled([found], "", "test", None, 0, None, None)
    assert any(link.type for link in found.links if link.origin == "label") and not any(k.type for k in chosen.links)


def test_a_known_link_stays_certain_for_the_next_stage():
    log = replace(chat(*((f"p{n}", f"text {n}") for n in range(60))), links=(Link(3, 59),), labelled=(58, 59))
    (found,) = find_links(LIGHT, [log], use_known=True)
    assert [link for link in found.links if link.dependent > 57] == [Link(3, 59, None, 1.0)]
