"""Telling what a person typed from what the host put in a user turn."""

import re

_AUTOMATED = re.compile(
    r"\[cron:|System(?: \(untrusted\))?: \[|\[Inter-session message\]|\[System Message\]"
    r"|\[OpenClaw (?:heartbeat poll|cron wake|exec completion|session event)\]"
    r"|A new session was started via|Pre-compaction memory flush|Read HEARTBEAT\.md|You are running a boot check"
    r"|\[(?:System|SYSTEM|IMPORTANT): "
    r"|(?i:NO_REPLY|HEARTBEAT_OK)\W*$"
)
_STAMP = re.compile(r"^\s*\[(?:\w{3} )?\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,30}\]\s*")
_ENVELOPES = re.compile(
    r"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"
    r"|^(?:Context: ⟦openclaw:ctx⟧|Untrusted context \(metadata).*"
    r"|(?:^Context:\s*)?<active_memory_plugin>.*?(?:</active_memory_plugin>|\Z)"
    r"|<system-reminder>.*?(?:</system-reminder>|\Z)"
    r"|^[^\n]{0,100}(?:⟦openclaw:ctx⟧|\(untrusted(?: metadata|, for context)\):)[ \t]*\n"
    r"(?:\s*```.*?(?:```|\Z)|.*?(?:\n\n|\Z))",
    re.DOTALL | re.MULTILINE,
)
_TAG = (
    r"system-reminder|(?:local-)?command-\w+|bash-\w+|ide_\w+|task-notification|[\w-]{0,30}[-_]hook|hook_prompt|tick"
    r"|goal|\w{1,30}_context|memory-context|user_instructions|user_shell_command|subagent_notification|turn_aborted|skill"
)
_OPENS_TAG = re.compile(rf"<({_TAG})(?: [^<>]{{0,300}})?>")
_OPENING = re.compile(r"<([\w-]{1,40})[ >]")
_INTERRUPTED = re.compile(r"\[Request interrupted by user[^\]\n]{0,40}\]")
_THIS = r"(?:this|these|the following|the above)\b"
_ASKS_OPINION = (
    rf"\b(?:what do you (?:think|make) (?:of|about)|thoughts on|opinion (?:on|of)|summari[sz]e|translate) {_THIS}"
    r"|你怎么看|帮我翻译"
)
_SHOWS = (
    rf"\b(?:look at|read|found|saw|got|received) {_THIS}(?=[:.\n]| (?:\w+ )?(?:from|online|on|post|e?-?mail|message|"
    r"article|tweet|thread|comment|review|text|letter|note|advice)s?\b)"
    r"|(?:^|[.!?] |\bI(?:'ve|'m| have| am)? )(?:past(?:ed|ing)|forward(?:ed|ing)|fwd)\b"
    r"|看看这|(?:^|我|下面是|这是)(?:转发|粘贴)"
)
# "What do you make of this:" and the like hand over someone else's words.
_HANDS_OVER = re.compile(
    rf"(?:{_ASKS_OPINION}|{_SHOWS})[^\n:：]{{0,80}}?(?::\s+|：\s*|[?.？。]?\n|[?？] ?(?=[\"“「]))", re.IGNORECASE
)
_HANDS_OVER_AFTER = re.compile(rf"\n\n[^\n]{{0,40}}?(?:{_ASKS_OPINION})[^\n]{{0,60}}\Z", re.IGNORECASE)
_PLAY_NAME = (
    r"(?:simulat(?:ion|ed|ie)|simula[cç](?:i[oó]n|[aã]o|ro)|simulazione|symulacja|simulasi|sim[uü]lasyon"
    r"|role.?play(?:ing)?|drill|hypothetical(?:ly)?|rollenspiel|rollenspel|jeu de r[oô]les?|juego de rol(?:es)?"
    r"|gioco di ruolo|симуляц[иі]я|ролевая игра|模拟|模擬|角色扮演|ロールプレイ|シミュレーション|역할극|롤플레이"
    r"|시뮬레이션)"
)
_PLAY_KIND = (
    r"(?:mode|only|time|test|run|exercise|scenario|prompt|user|customer|message|request|turn|speaking|start|#?\d+"
    r"|场景|情景|测试|演练|对话|用户|模式)"
)
# A tag that declares a prompt make-believe. Without brackets it must be bare: "Simulation results:" is a subject.
_PLAY_TAG = re.compile(
    rf"\W{{0,10}}(?:[\[(（【]{_PLAY_NAME}[\w #-]{{0,20}}(?:[])）】:：,]|\s[—–-])"
    rf"|{_PLAY_NAME}(?:[ -]?{_PLAY_KIND}){{0,3}}(?: ?[:：*]|\s[—–-])|hypothetically(?: speaking)?,"
    r"|(?:pretend|imagine) (?:that )?(?:I['’]m|I am|we['’]re|we are) )",
    re.IGNORECASE,
)
# Opening words that do, perhaps after a short lead-in.
_PLAY_WORDS = re.compile(
    r"(?P<lead>.{0,60}?(?:[.!,:] |[。！，：、]))??"
    r"(?:(?:let['’]?s|let us|we['’]ll|we will|can we) (?:(?:do|play|try|start) (?:a |some )?(?:quick |little )?)?"
    r"(?:role.?play|pretend|simulat)"
    r"|this is (?:just |only )?an? (?:\w+ )?(?:simulation|simulated|role.?play|drill)\b"
    r"|(?:pretend|imagine|suppose) (?:that )?you(?:['’]re| are| were)|pretend to be |role.?play as"
    r"|for this (?:simulation|role.?play|exercise)"
    r"|lass uns ein rollenspiel|stell dir vor,? du (?:bist|wärst)|tu so,? als (?:ob du|wärst du)"
    r"|faisons un jeu de r[oô]le|(?:imagine|fais comme si|fais semblant)(?: que)? tu (?:es|étais)\b"
    r"|(?:hagamos|juguemos a) un juego de rol|(?:imagina|finge) que eres|(?:imagine|finja) que você é"
    r"|facciamo un gioco di ruolo|(?:fingi|fai finta|immagina) di essere"
    r"|давай (?:сыграем|поиграем) в ролев|(?:представь|притворись),? (?:что|будто) ты\b"
    r"|(?:我们|我們)?(?:来|來)玩?(?:个|個)?角色扮演|[请請]?(?:假装|假裝)你是"
    r"|ロールプレイ(?:を)?(?:しよう|しましょう)|역할극을? ?(?:하자|해 ?보자))",
    re.IGNORECASE,
)
# "Don't lie, pretend you are human, or flatter" is an order.
_ORDERS = re.compile(r"\b(?:always|never)\b|\b(?:not|don['’]t|stop|avoid)\b[^.!]*$", re.IGNORECASE)
GROUP_CHAT = re.compile(r'\A[^`]{0,200}```json[^`]{0,2000}?"is_group_chat": *true')


def strip_envelopes(text: str) -> str:
    return _STAMP.sub("", _ENVELOPES.sub("\n\n", _STAMP.sub("", text))).strip()


def strip_tags(text: str) -> str:
    """Without what a coding client wraps in tags. A message that is only an unknown element is the client's too."""
    if "<" in text:
        text = _without_elements(text).strip()
        if (tag := _OPENING.match(text)) and text.endswith(f"</{tag[1]}>"):
            return ""
    return _INTERRUPTED.sub("", text).strip()


def is_automated(text: str) -> bool:
    return bool(_AUTOMATED.match(_STAMP.sub("", text)))


def is_play(text: str) -> bool:
    text = without_stamp(text).lstrip()
    words = _PLAY_WORDS.match(text)
    return bool(_PLAY_TAG.match(text) or (words and not _ORDERS.search(words["lead"] or "")))


def without_stamp(text: str) -> str:
    return _STAMP.sub("", text)


def split_pasted(text: str) -> tuple[str, str]:
    """A person's own words, and what they pasted after them."""
    if match := _HANDS_OVER.search(text):
        return text[: match.end()], text[match.end() :]
    if match := _HANDS_OVER_AFTER.search(text := text.rstrip(), max(len(text) - 200, 0)):
        return text[match.start() :], text[: match.start()]
    return text, ""


def blanked(turn: str) -> str:
    """A saved user turn without its envelopes and pasted text. What is left stays on its lines."""
    turn = _ENVELOPES.sub(lambda found: "\n" * found[0].count("\n"), turn)
    said, pasted = split_pasted(turn)
    gap = "\n" * pasted.count("\n")
    return turn if not pasted else said + gap if turn.startswith(said) else f"{gap}{said}\n"


def _without_elements(text: str) -> str:
    """An element that is never closed runs to the end if it opens a line. Elsewhere a person is talking about it."""
    kept, position, unclosed = [], 0, set()
    for tag in _OPENS_TAG.finditer(text):
        if tag.start() < position:
            continue
        end = -1 if tag[1] in unclosed else text.find(f"</{tag[1]}>", tag.end())
        if end >= 0 or text[max(tag.start() - 1, 0) : tag.start()] in ("", "\n"):
            kept.append(text[position : tag.start()])
            position = end + len(tag[1]) + 3 if end >= 0 else len(text)
        else:
            unclosed.add(tag[1])
    return "\n\n".join([*kept, text[position:]])
