"""How programs lay out a chat or a transcript as text. A new one is an entry in `LAYOUTS`, and a sample in the tests.

A pattern matches whole lines, without their outer spaces. Blank lines are left out, and an en dash is `-`.
"""

from typing import NamedTuple

from jaxdisc.corpus.stamps import DATE


class TextLayout(NamedTuple):
    start: str  # the lines that start a message, with the groups `name`, and perhaps `time`, `text` and `person`
    notice: str = ""  # a line of the program's own, with all below it up to the next message
    further: str = ""  # the lines that start another message by the writer above
    sign: str = ""  # found near the file's start, where another program's layout is much the same
    day: str = ""  # a line whose group `day` dates the messages below it
    unspoken: str = ""  # found in a message that is a notice all the same
    quote: str = ""  # opens a reply's text, with its parent's first words as the group `quote`
    markup: str = ""  # no part of a text, but for its group `kept`
    height: int = 1  # the most lines of `start`
    line_break: str = " "
    nested: bool = False  # a reply is shown twice, first indented below its parent
    vague: bool = False  # an agenda or a server's log may look the same, so names must recur
    time_order: str | None = "hour-minute"  # None where its clocks may count from the start of a recording


_NAME = r"(?P<name>(?:\[[^\[\]:\n]{1,20}\] ?)?[^\s:*\[][^:\t\n]{0,79}?)"  # perhaps after a tag, as in "[Host] Ann"
_TEXT = r"(?P<text>.*)"
_WORD = r"[^\W\d]{1,12}(?:-feira)?\.?"  # a month or a weekday
_CLOCK = r"(?>(?:[^\W\dA-Za-z]{2} ?)?\d\d?[:.]\d\d(?:[:.]\d\d)?(?: ?[AaPp]\.? ?[Mm]\b\.?| Uhr)?)"
_DAY = rf"(?:{DATE}[.일日]?|\d\d?\.?[ -](?:de )?{_WORD}(?:,?[ -](?:de )?\d{{2,4}})?|{_WORD} \d\d?,? \d{{4}})"
_STAMP = rf"(?:(?:{_WORD},? )?{_DAY},? (?:- |at |à |um |klo )?{_CLOCK}|{_CLOCK}, {_DAY}(?= - ))"
_OFFSET = r"\d{1,3}:\d\d?(?::\d\d?)?(?:[.,]\d{1,3})?"
_SPAN = (  # "1 minute 2 seconds"
    r"(?=\d)(?:(?P<hours>\d{1,3}) (?:h|St|or|uur)[^\W\d]* ?)?(?:(?P<minutes>\d\d?) [Mm]in[^\W\d]* ?)?"
    r"(?:(?P<seconds>\d\d?) [Ss]e[ckg][^\W\d]*)?"
)
_ROLE = r"(?:(?:@\S+|Admin|Owner|Moderator|Leader|Bot)\n)"
_WHOM = r"\s[^:]{1,100}"
_TO_ALL_OR_ONE = r"\s++(?:Everyone|All |Hosts? |[^:(]{1,80}\((?i:direct|private))"
_ABOUT_A_USER = r"[^:]{0,100}@[\w.=-]++:[\w-]++\.[\w.-]++\)?+(?!:)"  # Element's notice, in "Ann invited @bo:a.org"
_ENDS_A_NAME = r"(?!//|(?<=\d:)\d|(?<= :)\S|[\w.-]{1,40}\)?: )"  # a colon of no address, time or smiley

_TIME_WORDS = r"[^\d\[\]:-]{0,24}?"  # such as "à", "klo" and "p. m."
_WHATSAPP_CLOCK = rf"{_TIME_WORDS}\d\d?(?:[:.]| h )\d\d(?:[:.]\d\d)?{_TIME_WORDS}"
_WHATSAPP_TIME = rf"(\[)?(?P<time>{DATE}{_WHATSAPP_CLOCK})(?(1)\] ?+(?:- )?+| -(?: |$))"
_COPIED_TIME = rf"{_WHATSAPP_CLOCK}{DATE}\.?|\d\d?/\d\d?,? {_CLOCK}"  # in a browser, and on a phone
# A quote that is still open at the colon marks a notice: Ann changed the subject to "a: b"
_WHATSAPP_MESSAGE = rf'(?:~ )?(?P<name>(?:[^"“”„]|["“”„][^"“”„:]{{0,50}}["“”„]){{1,100}}?):{_ENDS_A_NAME}{_TEXT}'

_EMOJI = r"(?::[\w+:-]+:|[^\w\s\x00-\x7f]{1,8})"
_SLACK_TIME = rf"(?:{_EMOJI} *)?(?:APP +)?\[?(?:(?:\w+|\w+ \d\d?\w*) at )?(?P<time>{_STAMP}|{_CLOCK})"
_SLACK = TextLayout(
    rf"(?!{_ROLE})(?=.*[^\W\d]){_NAME}(?<![?!,])(?:\n(?P=name))?\n{_SLACK_TIME}\n{_TEXT}",
    further=rf"\[?(?P<time>\d\d?:\d\d(?: [AP]M(?=\]))?)\]?\n{_TEXT}",
    markup=rf"\n(?:(?:{_EMOJI}\s?\d+ ?)+|\d+ repl(?:y|ies)\b.{{0,50}}|.{{0,50}}View thread|New|Today|Yesterday"
    r"|\w+day, \w+ \d\d?\w\w)$| ?\(edited\)$",
    height=4,
    vague=True,
    time_order=None,
)
SIGNAL = TextLayout(
    rf"\[(?P<time>{_STAMP})\] {_NAME}:{_TEXT}",
    sign=r"^\[\d{4}-\d\d-\d\d,? [\d:]+\] .*(?:  |: *\n> .*)$|^\(- .+: .+ -\) *$",
    quote=r"(?P<quote>(?:>.*(?:\n|\Z))+)",
    markup=r"\n\(- .+ -\)$|!?\[[^\[\]]*\]\(\./media/.*?\)",
    line_break="\n",
)
WHATSAPP = TextLayout(
    start=_WHATSAPP_TIME + _WHATSAPP_MESSAGE,
    notice=rf"{_WHATSAPP_TIME}.*",
    unspoken=r"\A\[(?:(?!: ).)*+: \u200e",  # iOS marks a notice's text, and an attachment's line at its start too
    markup=r"<This message was edited>\Z",
    line_break="\n",
)
LAYOUTS = {
    "signal-export": SIGNAL,
    "imessage-exporter": TextLayout(
        start=rf"(?P<time>[A-Z]\w\w \d\d?, \d{{4}} +{_CLOCK})(?: \(.*\))?\n{_NAME}",
        notice=rf"[A-Z]\w\w \d\d?, \d{{4}} +{_CLOCK} [^(:]*",
        markup=r"\n(?:Reactions|Tapbacks):\n(?s:.*)|\nThis message responded to an earlier message\.$",
        height=2,
        line_break="\n",
        nested=True,
    ),
    "QQ": TextLayout(
        start=rf"(?P<time>{_STAMP}) (?!系统消息)(?:【.{{1,12}}】)?(?P<name>.{{0,80}}?)"
        r"(?P<person>\(\d{5,}\)|<\S+@\S+>)?",
        notice=rf"={{60,}}|{_STAMP} .*",
        sign=r"^消息(?:记录|对象)|:\d\d .*\(\d{5,}\)$",
        line_break="\n",
    ),
    "WhatsApp, copied": TextLayout(rf"\[(?P<time>{_COPIED_TIME})\] {_WHATSAPP_MESSAGE}", line_break="\n"),
    "Element, older WhatsApp, WhatsApp Viewer, Save Telegram Chat History, KakaoTalk on a phone": TextLayout(
        start=rf"(?P<time>{_STAMP})(?: -|[:;]|,(?!\d))(?! ?[*\[]|{_ABOUT_A_USER}) ?{_WHATSAPP_MESSAGE}",
        notice=rf"{_STAMP}(?:(?: -|[:;,]).*)?|{_DAY} \w요일",
        quote=r'<.{1,80}? "(?P<quote>.{0,200}?)"> ',
    ),
    "Zoom": TextLayout(
        start=rf"(?P<time>(?:{DATE} )?{_CLOCK})\s++(?:(?P<from>From)\s+|(?P<von>Von|De|Da|Van) +|(?<=\t))"
        rf"{_NAME}(?(von) (?:an|à|a|para|aan){_WHOM}|(?:\s+[Tt]o(?(from)|(?={_TO_ALL_OR_ONE})){_WHOM})?) ?:{_TEXT}",
        unspoken=r':\s++(?:Reacted to|Removed an? \S+ reaction from) (?:["“]|.{1,99} with "[^\w\s"]++"$)',
        quote=r'(?:Replying to|Antwort(?:en)? auf|Répon\w+ à|Respond\w+ a) ["“„«](?P<quote>(?s:.){0,999}?)["”“»]:?$',
        markup=r"\n[^:\n]{1,200}:[^\w\x00-\x7f]++$",  # who reacted, and how
        time_order=None,
    ),
    "DiscordChatExporter, Teams' chat": TextLayout(
        start=rf"\[(?:\w+day )?(?P<time>{_STAMP}|(?:\d\d?/\d\d? )?{_CLOCK})\] {_NAME}(?: \(pinned\))?",
        markup=r"\n(?:(?:(?:like|heart|laugh|surprised|sad|angry) \d+ ?)+|Edited)$",
        notice=r"={60,}|\{(?:Attachments|Embed|Reactions|Stickers)\}",
        line_break="\n",
        vague=True,
    ),
    "Discord": TextLayout(rf"{_NAME} — (?:(?:Today|Yesterday) at )?(?P<time>{_STAMP}|{_CLOCK})", vague=True),
    "LINE": TextLayout(
        start=rf"(?P<time>{_CLOCK})\t(?P<name>[^\t]{{1,80}}(?<!:))\t{_TEXT}",
        notice=rf"{_CLOCK}\t.*",
        day=rf"(?=.*\d{{4}})(?:{_WORD},? )?(?P<day>{_DAY}),? ?(?:[(\uff08]{_WORD}[)\uff09]|{_WORD})?",
        markup=r'\A"(?P<kept>.*+\n(?s:.*))"\Z',
        line_break="\n",
    ),
    "KakaoTalk": TextLayout(
        start=rf"\[(?P<name>.{{1,80}}?)\] \[(?P<time>{_CLOCK})\](?: |$){_TEXT}",
        notice=r".*(?:님이 (?:들어왔|나갔)|님을 (?:초대했|초대하였|내보냈)|메시지[가를] (?:삭제되었|가렸))습니다\..*"
        r"|.* (?:joined|left) this chatroom\.",
        day=rf"-{{3,}}+ (?:{_WORD},? )?(?P<day>{_DAY}) (?:{_WORD} )?-{{3,}}",
        line_break="\n",
    ),
    "WeeChat": TextLayout(
        start=rf"(?P<time>{_STAMP})\t(?: ?\*\t|[@+%~&])?+"
        rf"(?P<name>(?<=\*\t)\S++|(?![-<=])[^\t]{{1,80}}+(?<!:))\s{_TEXT}",
        notice=rf"{_STAMP}\t.*",
    ),
    "CLAN": TextLayout(
        start=rf"\*(?P<name>[\w+-]{{1,20}}):\s{_TEXT}",
        notice=r"@[A-Z].*|%\w+:.*",
        markup=r" ?(?:\x15[^\x15]*+\x15|\[(?:%|=!)[^\[\]]*+\])",  # times in the recording, and comments
    ),
    "whisper.cpp": TextLayout(
        rf"(?:\[(?P<time>{_OFFSET}) --> {_OFFSET}\] +)?\((?P<name>speaker [\d?]+)\)(?!:){_TEXT}",
        time_order="minute-second",
    ),
    "Fathom, Gong": TextLayout(
        start=rf"@?(?P<time>{_OFFSET}) [-|] {_NAME}",
        notice=r"VIEW RECORDING.*|Recorded on .{1,40} via .*",
        markup=r"\b(?:ACTION ITEM|SCREEN SHARING|BOOKMARK): .{0,300}?WATCH: \S+",
        time_order="minute-second",
        vague=True,
    ),
    "Teams": TextLayout(
        start=rf"(?:(?:[^\W\da-z]{{1,3}}\n)?.+\n\d.{{4,40}}\d:\d\d\n)?{_NAME} {_SPAN}\n{_TEXT}",
        notice=r"AI-generated content may be incorrect|.{1,80} (?:started|stopped) transcription",
        height=5,
        vague=True,
    ),
    "Rocket.Chat": TextLayout(
        start=rf"(?:[\w.@-]+|(.{{1,80}})(?=\n\1\n))\n{_NAME}\n{_ROLE}{{0,3}}(?P<time>{_CLOCK})\n{_TEXT}",
        day=rf"(?=.*\d{{4}})(?P<day>{_DAY})",
        markup=rf"\n{_CLOCK}$",  # of a further message by the same writer
        height=7,
        vague=True,
    ),
    "Slack": _SLACK._replace(  # with AM and PM, or with something else that a transcript lacks
        start=rf"(?=.*[^\W\d]){_NAME}(?:(?:\n(?P=name))?\n|  +| ?(?=:|\[|APP ))"
        rf"{_SLACK_TIME}(?:(?<=M)|(?<=  ..:..))\]?\n{_TEXT}",
        sign=r"\d [AP]M\]?$|View thread|^:\w+:$|\(edited\)",
    ),
    "Slack, Meet": _SLACK,
}
