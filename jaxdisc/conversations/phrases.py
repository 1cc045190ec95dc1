"""Set phrases of asking for help and of giving it, in English and the commonest of some other languages."""

# ruff: noqa: RUF001

from functools import cache

import numpy as np

from jaxdisc.conversations.learnt import Lookup
from jaxdisc.conversations.words import EDGE, Words, paired

FILLER, ASSENT, CHECK, OPEN_ENDED = 1, 2, 4, 8
THANKS, WORKED, FAILED, REACTION, SAME, PROBLEM, PLEA, REQUEST, PROMISE, SEND = (16 << bit for bit in range(10))
YES_OR_NO, FIRST_PERSON, SECOND_PERSON, GREETING, HOPING = (2**14 << bit for bit in range(5))
_LONGEST = 3  # words

# The first four are single words, which are counted. `^` is a text's start, and `$` its end.
_PHRASES = {
    FILLER: """m, mm, mmm, mhm, hm, hmm, hmmm, uh, um, uhm, huh, ah, ahh, aha, oh, ohh, ooh, er, erm, eh, ha, haha,
        hahaha, hehe, lol, lmao, rofl, wow, oops, ouch, well, so, and, but, hi, hii, hello, hey, morning, evening,
        everyone, guys, all, there, sigh, 😂, 🤣, 😅, 😆, 🤔, 👀, 👋, хм, ого, ахах, хаха, привет, всем, hola, hallo,
        salut, ciao, oi""",
    ASSENT: """yeah, yes, yea, ya, yep, yup, ok, okay, k, kay, right, alright, sure, i, see, cool, nice, great,
        good, 👍, 👌, да, ага, ок, угу, ja, oui, si, sí, sim, tak, は, い""",
    CHECK: """sorry, pardon, what, really, seriously, srsly, wtf, no, you, know, me, excuse, come, again, что, чего,
        правда, серьезно, wie, bitte, quoi, hein, qué, perdón""",
    OPEN_ENDED: """who, what, when, where, which, why, how, whats, wheres, кто, что, когда, где, почему, как, какой,
        зачем, wer, wann, wo, warum, wie, qui, quand, où, pourquoi, quién, cuándo, dónde, cómo, quem, onde,
        perché""",
    THANKS: """thanks, thank, thx, thnx, tnx, thanx, ty, tyvm, cheers, appreciate it, much appreciated, got it,
        makes sense, nice one, ^ perfect, thats perfect, good to know, needed to know, спасибо, спс, благодарю,
        понял, поняла, дякую, danke, merci, gracias, obrigado, obrigada, valeu, grazie, bedankt, dank, dzięki,
        dziękuję, tack, teşekkürler, شكرا, 감사합니다, ありが, 谢谢, 謝謝, 感谢""",
    WORKED: """that worked, it worked, this worked, ^ worked, ^ works, that works, it works, works now, working now,
        working again, now it works, that fixed, fixed it, that did it, did the trick, that was it, solved,
        figured it, found it, sorted it, nevermind, never mind, nvm, disregard, its back, all good, ^ aha, ^ fixed,
        заработало, помогло, разобрался, разобралась, получилось, решил, hat geklappt, funktioniert jetzt,
        ça marche, résolu, ya funciona, funcionó, resuelto, funcionou, resolvido, risolto, opgelost, 解決し, できま,
        解决了""",
    FAILED: """^ still, still not, still no, still doesnt, still cant, still get, still getting, still the same,
        still fails, still happens, still broken, still waiting, didnt work, doesnt work, did not work,
        does not work, not working, didnt help, did not help, no luck, same error, same problem, same issue,
        already tried, tried that, already did, not solved, not fixed, nobody answered, no answer, no reply,
        any update, any updates, any news, не помогло, не работает, не получилось, пробовал, все равно, immer noch,
        toujours pas, sigue, todavía, ainda""",
    REACTION: "^ ah, ^ ahh, ^ oh, ^ ok, ^ okay, ^ yes, ^ yeah, ^ yep, ^ i see, ^ oops, ^ cool, ^ nice, ^ ага, ^ да",
    SEND: """please send, send me, please share, please provide, please post, please paste, please attach, show me,
        скиньте, скинь, покажите, покажи""",
    YES_OR_NO: """^ is, ^ are, ^ was, ^ were, ^ can i, ^ can we, ^ could i, ^ may i, ^ should i, ^ should we, ^ do i,
        ^ do we, ^ does it, ^ did, ^ will, ^ shall""",
    FIRST_PERSON: "i, im, ive, my, our, я, меня, мой, ich, mein, meine, je, mon, mi, meu, minha",
    SECOND_PERSON: "you, your, youre, u, ur, вы, вас, вам, ваш, ты, тебя, du, dein, vous, tu, ton, usted, você",
    GREETING: """^ hi, ^ hii, ^ hello, ^ hey, ^ good morning, ^ good evening, ^ guys, ^ dear, привет, здравствуйте,
        ^ добрый, ^ hallo, ^ bonjour, ^ salut, ^ hola, ^ olá, ^ ciao""",
    HOPING: "if it works, if that works, if this works, whether it, how it works, it works when, be solved, not solved",
    SAME: """same here, ^ same $, yeah same, yes same, me too, me to $, same issue, same problem, same question,
        same error, same for me, the same $, have the same, wondering the same, also have this, also having,
        also getting, also waiting, know this too, ^ 1 $, ^ following $, ^ bump, ^ ditto, тоже самое, то же самое,
        такая же, тоже интересно, ich auch, bei mir auch, moi aussi, même problème, yo también, mismo problema,
        eu também""",
    PROBLEM: """no way to, dont understand, suspended, not there, no help, no reply, no response, not arrived,
        not appeared, never received, declined, refused, disabled, delayed, cant, cannot, can not, unable, couldnt,
        wont, doesnt, isnt, didnt, havent, hasnt, not working, not able, not seeing, not getting, not showing,
        not received, not receive, error, errors, exception, issue, issues, problem, problems, trouble, stuck,
        pending, failed, fails, failing, broken, crash, crashes, crashing, missing, locked, frozen, is down, bug,
        trying to, tried to, still waiting, waiting for, still no, still not, charged, refund, не работает, не могу,
        ошибка, ошибку, не получается, funktioniert nicht, fehler, marche pas, fonctionne pas, erreur, no funciona,
        no puedo, não funciona, não consigo, non funziona, werkt niet, nie działa""",
    PLEA: """please, pls, plz, anyone, anybody, any1, someone, somebody, admin, admins, mods, any idea, any ideas,
        any tips, any advice, any suggestions, any recommendations, any eta, any way, question, in advance,
        подскажите, коллеги, кто нибудь, jemand, quelquun, alguien, alguém, qualcuno, iemand, ktoś""",
    PROMISE: """let me check, let me look, let me see, ill check, ill look, will check, will look, looking into,
        look into, checking, on it $, one moment, one sec, no idea, dont know, not sure, dunno, idk, не знаю,
        посмотрю""",
    REQUEST: """need to speak, need to talk, want help, little help, help with my, please help, pls help, plz help,
        help me, help please, help pls, need help, need some help, ^ help $, need assistance, any help, can someone,
        can anyone, could someone, could anyone, please add, pls add, please fix, please check, please advise,
        looking for a, looking for some, wondering if, i wonder if, помогите, прошу помощи, brauche hilfe,
        besoin daide, necesito ayuda, preciso de ajuda""",
}

# Words that say nothing of a subject, and so make no title
STOP_WORDS = """question questions help anyone someone anybody hello guys everyone idea wondering possible trying quick
    the and that this these those with without for from into onto about over under than then there
    their they them theyre theyve theyll theres thats have has had having havent was were been being are arent isnt
    wasnt will would could should can cant couldnt wouldnt wont shall may might must does did doing done dont doesnt
    didnt you your youre youve youll youd our ours weve well wed its his her him she hes shes who what when where
    which why how whats not but because cause also just only very really quite maybe perhaps probably actually
    basically like yeah yes yep okay kay right alright sure mean know think thought guess say said says see look
    going gonna wanna want need get got getting make made put take come came let lets thing things something
    anything everything nothing some any all each every both more most much many lot bit kind sort one ones two
    three other another same such here now still even again too out off down back way time good great nice thank
    thanks please sorry hmm mhm huh ive ill http https code able mrs hon ahead else first next last little use used
    using yet whether это что как или для так если там тут вот уже еще ещё только можно надо нет есть был было будет
    они она все его при der die das und ist nicht ein eine ich wir sie mit auf für auch den dem les des une que qui
    est pas pour dans nous vous avec los las una por con para del como pero não uma com het een van dat niet
    的了是我你在吗这就也都"""


def kinds_of_words(words: Words) -> tuple[np.ndarray, np.ndarray]:
    """The kinds of the phrases that start at each word, as bits; and where each text's words start among those."""
    lookup, kinds = _table()
    hashes, edges = _bare(words)
    found = kinds[lookup(hashes)]
    found[(found == 0) & words.emoji()[words.is_word | (words.hashes == EDGE)]] = ASSENT
    phrases = hashes
    for length in range(1, _LONGEST):
        phrases = paired(phrases[:-1], hashes[length:])
        found[:-length] |= kinds[lookup(phrases)]
    return found, edges


def _bare(words: Words) -> tuple[np.ndarray, np.ndarray]:
    kept = words.is_word.copy()
    kept[words.edges] = True
    return words.hashes[kept], np.cumsum(kept)[words.edges] - 1


@cache
def _table() -> tuple[Lookup, np.ndarray]:
    listed = [(kind, phrase.strip()) for kind, phrases in _PHRASES.items() for phrase in phrases.split(",")]
    hashes, edges = _bare(Words([phrase for _, phrase in listed]))
    starts = edges[:-1] + [not phrase.startswith("^") for _, phrase in listed]
    ends = edges[1:] + [phrase.endswith("$") for _, phrase in listed]
    keys = hashes[starts]
    for length in range(1, _LONGEST):
        keys = np.where(starts + length < ends, paired(keys, hashes.take(starts + length, mode="clip")), keys)
    keys, places = np.unique(keys, return_inverse=True)
    kinds = np.zeros(len(keys) + 1, np.int32)
    np.bitwise_or.at(kinds, places + 1, np.array([kind for kind, _ in listed], np.int32))
    return Lookup(keys), kinds
