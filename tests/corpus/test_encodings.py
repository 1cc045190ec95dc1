# ruff: noqa: RUF001
import pytest

from jaxdisc import InputError
from tests.support.cafe import texts

CHATS = {
    "cp1251 koi8-r cp866": ["Привет, сервер опять не отвечает?", "Да, сейчас перезапущу его."],
    "cp1250 iso8859-2": ["Cześć, czy ktoś już sprawdził pocztę?", "Tak, wysłałam odpowiedź w środę."],
    "cp1252": ["Où est la clé du café?", "Derrière la fenêtre, à côté."],
    "cp1253": ["Καλημέρα, πότε ανοίγει το γραφείο;", "Αύριο στις εννέα."],
    "cp1254": ["Günaydın, toplantı başladı mı?", "Evet, şimdi çağırıyorum."],
    "cp932 euc-jp": ["会議は何時からですか。", "午後三時からです。"],
    "gbk": ["请问会议什么时候开始", "下午三点开始"],
    "cp949": ["회의는 언제 시작합니까?", "오후 세 시에 시작합니다."],
}


@pytest.mark.parametrize(("encoding", "lines"), [(name, CHATS[names]) for names in CHATS for name in names.split()])
@pytest.mark.parametrize("above", [0, 3_000])
def test_legacy_encodings(read, encoding, lines, above):
    text = "A: hello there\n" * above + f"A: {lines[0]}\nB: {lines[1]}\n"
    assert texts(read(text.encode(encoding)))[0][above:] == lines


def test_a_broken_byte_does_not_garble_a_whole_file(read):
    with pytest.raises(InputError, match="line 3 is not text in utf_8"):
        read("A: Привет, как дела?\nB: Хорошо\n".encode() + b"A: \xe9\n")
