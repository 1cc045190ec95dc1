"""Where programs keep a message's fields in JSON. A new one is an entry in `LAYOUTS`, and a sample in the tests.

All paths are JMESPath (jmespath.org). A field without one has its usual name, and one with an empty path is left out.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from jaxdisc.corpus.readers import markup
from jaxdisc.corpus.readers.json_paths import is_true, value_at, values_at
from jaxdisc.corpus.turns import People


class JsonLayout(NamedTuple):
    """Beside a table's fields there are `thread`, and for a text `html`, or a list of `pieces` or of `lines`."""

    marks: str  # true of its messages, with their conversation's fields. It starts with a name that they all have
    paths: Mapping[str, str] = {}  # by field
    notices: Mapping[str, str] = {}  # by path, the pattern of a value that marks no speech
    inner: str = ""  # the messages in each item, where they are wrapped
    quote: tuple[str, str] | None = None  # a field, and the pattern in it whose first group is its parent's id
    mentions: str = ""  # pairs of an id and a name
    title: str = ""  # the conversation's field, in small letters
    url: str = ""  # of a message, or with `{id}` for any
    unmarked: Callable[[str, People], str] | None = None
    ticks: int = 0  # in a second, where times are not in seconds
    in_order: bool = False  # whatever its times say
    garbled: bool = False  # its strings hold UTF-8, a byte as a character


def _layout(marks: str, **given: Any) -> JsonLayout:
    rules = {name: given.pop(name) for name in JsonLayout._fields if name in given}
    return JsonLayout(marks, given, **rules)


_RELATION = 'content."m.relates_to"'
USUAL = JsonLayout("", in_order=True)
SLACK = _layout(
    "ts && (type == 'message' || thread_ts || client_msg_id)",
    speaker="user_profile.display_name || user_profile.real_name || user_profile.name || username || bot_profile.name"
    " || user || bot_id",
    person="user",
    lines="text || [blocks, attachments][].[pretext, title, text.text || text || fallback][]",
    id="ts",
    time="ts",
    thread="thread_ts",
    dialogue="",
    bot="bot_id || user == 'USLACKBOT'",
    notices={"subtype": "(?!(thread|reply)_broadcast|(bot|me)_message|file_(share|comment)).+"},
    url="join('', ['https://slack.com/archives/', channel_id, '/p{digits}'])",
    unmarked=markup.from_slack,
)
WORDS = _layout(
    "word",
    word="punctuated_word || word || text || content",
    speaker="speaker || speaker_id || speakerLabel || speaker_label || speakerTag || speaker_tag",
    dialogue="",
    in_order=True,
)
LAYOUTS = {
    "Slack's export and API, slackdump": SLACK,
    "Discord's API, DiscordChatExporter": _layout(
        "author.name && (isPinned != `null` || guild) || author.username && channel_id && timestamp",
        speaker="author.nickname || member.nick || author.global_name || author.name || author.username",
        person="!(author.isBot || author.bot) && author.id",  # a bridge writes under many names
        text="content || forwardedMessage.content || message_snapshots[0].message.content",
        reply_to="reference.type != 'Forward' && reference.messageId"
        " || message_reference.type != `1` && message_reference.message_id",
        bot="author.isBot || author.bot",
        notices={"type": r"(?!(Default|Reply|\w+Command|0|19|20|23)$).+"},
        mentions="mentions && mentions[].[id, nickname || global_name || name || username]",
        url="join('/', ['https://discord.com/channels', guild.id || guild_id, channel.id || channel_id, '{id}'])",
        unmarked=markup.from_discord,
    ),
    "Telegram Desktop": _layout(
        "date && type && (from_id || actor_id || text_entities != `null` || reply_to_message_id)",
        speaker="from || from_id",
        person="from_id",
        pieces="text || text_entities || poll.question",
        id="id",
        reply_to="!reply_to_peer_id && reply_to_message_id",
        notices={"type": "service"},  # a message in a topic names the notice that opened it, as if it replied to that
        title="name",
        url="ends_with(type, 'supergroup') && join('/', ['https://t.me/c', to_string(id), '{id}'])",
        in_order=True,
    ),
    "Telegram's Bot API": _layout(
        "update_id && message || message_id && chat.id && date",
        inner="message || edited_message || message_id && @",
        speaker="from.first_name && join(' ', from.[first_name, last_name][?@]) || sender_chat.title",
        person="from.id",
        text="text || caption",
        reply_to="reply_to_message | !forum_topic_created && message_id",
        dialogue="chat.title || chat.id",
        bot="from.is_bot",
    ),
    "Telethon": _layout(
        "peer_id && date && _",
        speaker="post_author || (from_id || peer_id) | user_id || channel_id || @",
        reply_to="reply_to | !reply_to_peer_id && (!forum_topic || reply_to_top_id) && reply_to_msg_id",
        notices={"_": "MessageService"},
    ),
    "Matrix": _layout(
        "event_id && origin_server_ts",
        id=f"{_RELATION}.rel_type == 'm.replace' && {_RELATION}.event_id || event_id",  # so an edit replaces the text
        time="origin_server_ts",
        text="content | (\"m.new_content\" || @) | msgtype != 'm.bad.encrypted'"
        " && (!(url || file) || filename && filename != body) && body",
        reply_to=f'{_RELATION} | !is_falling_back && "m.in_reply_to".event_id',
        thread=f"{_RELATION} | rel_type == 'm.thread' && event_id",
        bot="content.msgtype == 'm.notice'",
        notices={"type": r"(?!m\.room\.(message|encrypted)|m\.sticker).*"},
        title="room_name",
        url="join('/', ['https://matrix.to/#', room_id, '{id}'])",
        unmarked=lambda text, _: re.sub(r"\A> (?:\* )?<@.*\n(?:>.*\n)*", "", text),  # the quote of its parent
    ),
    "Teams' Graph API": _layout(
        "createdDateTime && body.contentType",
        speaker="from.user.displayName || from.application.displayName || from.user.id",
        person="from.user.id",
        text="body.content",
        html="body.contentType == 'html' && body.content",
        thread="replyToId",
        dialogue="",
        bot="from.application.id",
        notices={"messageType": "(?!message$).+"},
        quote=("html", r'(?s)<(?:attachment id|blockquote [^<>]*?itemid)="(\d{13})".*?</(?:attachment|blockquote)>'),
        url="webUrl",
    ),
    "Skype": _layout(
        "originalarrivaltime && messagetype",
        speaker="displayName || from",
        person="from",
        html="content",
        time="originalarrivaltime",
        dialogue="",
        notices={"messagetype": "(?!(RichText|Text|RichText/Html)$).+"},
        quote=("html", r'(?s)<(?:quote|blockquote) [^<>]*?(?:message|item)id="(\d+)".*?</(?:block)?quote>'),
        title="displayname",
    ),
    "Mattermost": _layout(
        "type == 'version' && version || post.create_at || direct_post.create_at",
        inner="post || direct_post || create_at && @",
        dialogue="channel || channel_members && join(', ', channel_members)",
        notices={"type": "system_.*"},
    ),
    "Mattermost's API": _layout("create_at && root_id != `null`", thread="root_id", notices={"type": "system_.*"}),
    "Zulip": _layout(
        "sender_full_name && timestamp",
        person="sender_id",
        html="starts_with(content, '<') && content",
        dialogue="subject",
        bot="sender_email && contains(sender_email, '-bot@')",
        quote=("html", r'(?s)<p><span class="user-mention[^\n]*?/near/(\d+)">.*?</blockquote>'),
    ),
    "Reddit": _layout(
        "created_utc && (parent_id || selftext != `null`) || kind && data.created_utc",
        inner="kind && data || @",
        lines="body || [title, selftext]",
        id="id",
        dialogue="",
        bot="author == 'AutoModerator'",
        url="permalink && join('', ['https://www.reddit.com', permalink])",
        unmarked=markup.unescaped,
    ),
    "GitHub's API, gh": _layout(
        "body != `null` && (user.login || author.login)",
        speaker="user.login || author.login",
        lines="title && [title, body] || body",
        time="created_at || createdAt || submitted_at || submittedAt",
        thread="in_reply_to_id",
        dialogue="issue_url || pull_request_url",
        bot="user.type == 'Bot' || author.is_bot",
        url="html_url",
    ),
    "Intercom": _layout(
        "author.type && (part_type || delivered_as)",
        speaker="author.name || author.email || author.id",
        person="author.id",
        html="body",
        bot="author.type == 'bot'",
        notices={"!body && part_type": "(?!False|comment).+"},
    ),
    "youtube-comment-downloader": _layout(
        "cid && author", id="cid", time="time_parsed || time", reply_to="", dialogue="", quote=("id", r"^(.+)\.")
    ),
    "YouTube's live chat": _layout(
        "replayChatItemAction",
        inner="replayChatItemAction.actions[].addChatItemAction.item.*[]",
        speaker="authorName.simpleText",
        person="authorExternalChannelId",
        pieces="message.runs[].not_null(text, emoji.isCustomEmoji && emoji.shortcuts[0] || emoji.emojiId)",
        time="timestampUsec",
        notices={"!authorName": "True"},
    ),
    "TwitchDownloader": _layout("commenter && message.body", speaker="commenter.display_name", dialogue=""),
    "WeFlow": _layout("senderUsername && createTime", person="senderUsername", notices={"type": "系统消息"}),
    "Messenger": _layout(
        "sender_name && timestamp_ms",
        notices={"content": "Reacted [^ -~]+ to your message ?|Liked a message"},
        garbled=True,
    ),
    "Google Chat": _layout(
        "creator.name && (created_date || topic_id)",
        speaker="creator.name",
        person="creator.email",
        time="created_date",
        thread="topic_id",
        bot="creator.user_type == 'Bot'",
    ),
    "ChatGPT": _layout(
        "author.role && content.content_type",
        speaker="author.role",
        text="content.parts",
        notices={"author.role": "tool|system", "recipient": "(?!all).+", "content.content_type": "(?!text|multi).+"},
        in_order=True,
    ),
    "Claude": _layout("chat_messages && sender && uuid", id="uuid", text="content || text", in_order=True),
    "AssemblyAI": _layout(
        "speaker && start && confidence && (audio_url || audio_duration || words[0].text)", ticks=1_000, in_order=True
    ),
    "Azure": _layout(
        "nBest && offsetInTicks",
        speaker="speaker || channel",
        text="nBest[0].display",
        time="offsetInTicks",
        ticks=10**7,
    ),
    "Rev AI": _layout(
        "elements[0].value && speaker", pieces="elements[].value", time="elements[].[ts, timestamp][] | [?@] | [0]"
    ),
    "whisper.cpp": _layout("timestamps.from && offsets", time="timestamps.from", in_order=True),
}
# By the names that a conversation has, the path to its messages
WRAPPINGS = {
    (
        "source",
        "conversation_parts",
    ): "[merge(source, {created_at: created_at}), conversation_parts.conversation_parts][]",
    ("body", "comments"): "[@]",
    ("kind", "data"): "data.children",
}
# A recording's words, where it has no turns. Google's last result repeats the others' words, with their speakers.
WORD_LISTS = (
    "results.channels[].alternatives[0].words[] || words || tokens"
    " || (results[].alternatives[0].words[] | [?speakerLabel || speaker_label || speakerTag || speaker_tag]"
    " | [?speakerTag != `0` && speaker_tag != `0` || speakerLabel || speaker_label])"
    " || results[?alternatives[0].speaker].merge(alternatives[0], {start: start_time})"
)
_FIRST_NAMES = [(own, set(re.findall(r"(?:^|\|\| )(\w+)", own.marks))) for own in LAYOUTS.values()]
_ANY_FIRST = set().union(*(names for _, names in _FIRST_NAMES))


def layout_of(record: dict[str, Any], messages: list[Any]) -> JsonLayout:
    merged = [record | message for message in messages if isinstance(message, dict)]
    names = set().union(*merged)
    if names.isdisjoint(_ANY_FIRST):
        return USUAL
    fits = [(sum(map(is_true, values_at(merged, own.marks))), own) for own, first in _FIRST_NAMES if first & names]
    return max([(0, USUAL), *fits], key=lambda fit: fit[0])[1]


def unfolded(record: dict[str, Any]) -> list[Any] | None:
    """The messages of a conversation that has them in no plain list."""
    if isinstance(record.get("mapping"), dict) and "current_node" in record:
        return _last_branch(record["mapping"], record["current_node"])
    if isinstance(record.get("items"), list) and "transcripts" in record and "audio_segments" not in record:
        segments = value_at(record, "speaker_labels.segments")
        return _joined_words(record["items"], segments if isinstance(segments, list) else [])
    found = (value_at(record, path) for (one, other), path in WRAPPINGS.items() if one in record and other in record)
    return next((messages for messages in found if isinstance(messages, list)), None)


def _last_branch(nodes: dict[str, Any], last: Any) -> list[Any]:
    """ChatGPT keeps a tree, with a branch for each answer or question that was replaced."""
    branch: dict[str, Any] = {}
    node = last or next(reversed(nodes), None)
    while isinstance(node, str) and node in nodes and node not in branch:
        branch[node] = value_at(nodes[node], "message")
        node = value_at(nodes[node], "parent")
    return [message for message in reversed(branch.values()) if message]


def _joined_words(items: list[Any], segments: list[Any]) -> list[Any]:
    """An older job of Amazon Transcribe has only words, and the times at which its speakers' segments start."""
    speakers = {str(value_at(s, "items[0].start_time || start_time")): value_at(s, "speaker_label") for s in segments}
    turns: list[dict[str, Any]] = []
    for item in items:
        start = value_at(item, "start_time")
        if not turns or str(start) in speakers:
            turns.append({"speaker": speakers.get(str(start)), "start": start, "text": []})
        word = value_at(item, "alternatives[0].content") or ""
        turns[-1]["text"].append(f"{word}" if start is None else f" {word}")  # punctuation has no time
    return turns
