"""What a newcomer tries first: a few lines."""

import pytest

import jaxdisc
from jaxdisc import Dialogue, Unit


def written(path, text):
    path.write_text(text, "utf-8")
    return path


def test_a_known_start_answers_nothing(tmp_path):
    rows = "1,Ann,How do I reset my password?,root\n2,Bob,The office is closed on Friday.,root\n"
    found = jaxdisc.threads(written(tmp_path / "log.csv", "id,speaker,text,reply_to\n" + rows))
    assert [question.index for question in found.open_questions()] == [0] and not found.answers()


@pytest.mark.parametrize(
    "text",
    [
        "请问这个软件怎么安装\uff1f",
        "ログはどこ\uff1f",
        "Comment changer mon mot de passe ?",
        "Wo ist das Logfile?",
        "Jak zmienić hasło?",
        "이 프로그램은 어떻게 설치하나요?",
        "كيف أثبت هذا البرنامج\u061f",
    ],
)
def test_a_marked_question_is_open_in_any_language(text):
    log = Dialogue("log", "chat", (Unit("Ann", text), Unit("Bob", "has joined #help")))
    assert [question.text for question in jaxdisc.threads(log).open_questions()] == [text]


def test_the_title_is_the_question_and_the_dates_have_no_made_up_year(tmp_path):
    lines = "[31/12, 23:58] Ann: How do we ship it?\n[01/01, 00:03] Tom: By Friday with the new build.\n"
    found = jaxdisc.threads(written(tmp_path / "log.txt", lines))
    assert found[0].title == "How do we ship it?" and "12-31 23:58 to 01-01 00:03" in found.render(show="index")
    assert "190" not in found.render(show="index")


def test_an_age_that_can_be_read_in_two_ways_names_the_option(tmp_path):
    lines = "Mara  2:12\nFine then.\n\nTom  2:23\nWho is going to order the new laptops?\n\nTom  3:05\nAnyway.\n"
    with pytest.warns(jaxdisc.InputWarning, match="--time-order"):
        jaxdisc.threads(written(tmp_path / "meeting.txt", lines)).open_questions()


def test_somebodys_files_are_all_parsed_whatever_their_names_and_company(tmp_path):
    files = [
        written(tmp_path / name, f"Ann: is {name} up?\nBob: yes\n") for name in ("train-times.txt", "load-test.txt")
    ]
    assert [log.id for log in jaxdisc.parse(files)] == ["train-times", "load-test"]
    own = written(tmp_path / "chat.txt", "Ann: lunch?\nBob: yes\n")
    assert "chat" in [log.id for log in jaxdisc.parse(["sample", own])]
