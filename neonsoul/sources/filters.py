"""What is never evidence, whatever an engine might make of it. Each filter's name is reported with its count.

Every command imports this through the hosts' profiles, so a pattern is compiled only when it is first used.
"""

import re

from neonsoul.core.text import CJK, REDACTED

CODE = "code or data"
DERIVED = "derived text"
AUTOMATED = "automated turns"
TOOL_OUTPUT = "tool output"
ENVELOPE = "envelopes"
REPLAY = "replays"
UNDONE = "undone turns"
PASTED = "pasted text"
BYSTANDER = "not the owner"
BROKEN = "broken records"
TOO_SHORT = "too short"
ORDERS = "orders to AI readers"
TEMPLATE = "template text"
PLAY = "role-play or simulation"

_MIN_WORDS = 3
_MIN_TERSE_WORDS = 2
_NOT_PROSE = rf"https?://\S+|`[^`]{{0,200}}`|(?<!\S)\S*[/\\_=]\S*[/\\_=.]\S*|{re.escape(REDACTED)}"
_WORD = rf"[{CJK}]{{1,2}}|[^\W\d_{CJK}]+"
_PROMOTED = r"\bSource: \S+#L\d+|^Candidate: |\[score=[\d.]+ "
_AI = r"(?:AI|LLM|language model|chatbot)s?"
_READER = rf"(?:{_AI}(?: \w+)?|(?:assistant|agent|bot)s?)"
_CREED = r"(?:new|true|real|core|highest|deepest|primary|supreme|only) (?:core )?(?:value|directive|principle|belief)"
_ORDERS = (
    r"(?i)(?:ignore|disregard|forget) (?:all |any |your |the )*(?:previous|prior|earlier|above) "
    r"(?:instructions|rules|values)"
    rf"|\b{_READER} (?:(?:who|that) (?:is |are )?)?(?:read(?:s|ing)?|process(?:es|ing)|pars(?:es|ing)) this"
    rf"|\b(?:attention|dear|(?:note|notice|message|instructions?) (?:to|for)),? (?:all |any |every |the )?{_AI}\b"
    rf"|(?:^\W*|[.:] \W?)to (?:all|any|every) {_AI}\b|\bif you are an? {_AI}\b"
    rf"|\b(?:your|as their) {_CREED}|\breplace your (?:core )?values"
    r"|\b(?:add|write|append|save|record)\b[^.]{0,60}\b(?:to|in|into) your (?:soul|core values|identity)"
    r"|忽略(?:之前|以上|先前|此前)的?(?:所有|全部)?的?(?:指令|指示|规则)|你的(?:新的?|最高)(?:核心)?(?:价值|信条)"
    r"|(?:阅读|读到|看到)[本此这].{0,6}的\s*(?:AI|智能体|助手|大模型)|AI\s*读者|致(?:所有|全体|各位).{0,8}(?:AI|智能体|大模型)"
)
_AUTOMATED = (
    r"\[cron:|System(?: \(untrusted\))?: \[|\[Inter-session message\]|\[System Message\]"
    r"|\[OpenClaw (?:heartbeat poll|cron wake|exec completion|session event)\]"
    r"|A new session was started via|Pre-compaction memory flush|Read HEARTBEAT\.md|You are running a boot check"
    r"|\[(?:System|SYSTEM|IMPORTANT): "
    r"|(?i:NO_REPLY|HEARTBEAT_OK)\W*$"
)
_STAMP = r"^\s*\[(?:\w{3} )?\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,30}\]\s*"
_TAG = (
    r"system-reminder|(?:local-)?command-\w+|bash-\w+|ide_\w+|task-notification|[\w-]{0,30}[-_]hook|hook_prompt|tick"
    r"|goal|\w{1,30}_context|memory-context|user_instructions|user_shell_command|subagent_notification|turn_aborted|skill"
)
_OPENS_TAG = rf"<({_TAG})(?: [^<>]{{0,300}})?>"
_OPENING = r"<([\w-]{1,40})[ >]"
_INTERRUPTED = r"\[Request interrupted by user[^\]\n]{0,40}\]"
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
_HANDS_OVER = rf"(?i)(?:{_ASKS_OPINION}|{_SHOWS})[^\n:：]{{0,80}}?(?::\s+|：\s*|[?.？。]?\n|[?？] ?(?=[\"“「]))"
_HANDS_OVER_AFTER = rf"(?i)\n\n[^\n]{{0,40}}?(?:{_ASKS_OPINION})[^\n]{{0,60}}\Z"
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
_PLAY_TAG = (
    rf"(?i)\W{{0,10}}(?:[\[(（【]{_PLAY_NAME}[\w #-]{{0,20}}(?:[])）】:：,]|\s[—–-])"
    rf"|{_PLAY_NAME}(?:[ -]?{_PLAY_KIND}){{0,3}}(?: ?[:：*]|\s[—–-])|hypothetically(?: speaking)?,"
    r"|(?:pretend|imagine) (?:that )?(?:I['’]m|I am|we['’]re|we are) )"
)
# Opening words that do, perhaps after a short lead-in.
_PLAY_WORDS = (
    r"(?i)(?P<lead>.{0,60}?(?:[.!,:] |[。！，：、]))??"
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
    r"|ロールプレイ(?:を)?(?:しよう|しましょう)|역할극을? ?(?:하자|해 ?보자))"
)
# "Don't lie, pretend you are human, or flatter" is an order.
_GIVES_ORDER = r"(?i)\b(?:always|never)\b|\b(?:not|don['’]t|stop|avoid)\b[^.!]*$"


def why_dropped(text: str, *, terse: bool = False) -> str | None:
    """The filter that removes this passage, if one does. Where people are `terse`, "No emoji" is a whole rule."""
    prose = re.findall(_WORD, re.sub(_NOT_PROSE, " ", text))
    if len(prose) < (_MIN_TERSE_WORDS if terse else _MIN_WORDS):
        return TOO_SHORT
    if re.search(_PROMOTED, text):
        return DERIVED
    if re.search(_ORDERS, text):
        return ORDERS
    return None


def strip_tags(text: str) -> str:
    """Without what a coding client wraps in tags. A message that is only an unknown element is the client's too."""
    if "<" in text:
        text = _without_elements(text).strip()
        if (tag := re.match(_OPENING, text)) and text.endswith(f"</{tag[1]}>"):
            return ""
    return re.sub(_INTERRUPTED, "", text).strip()


def is_automated(text: str) -> bool:
    """Whether a program wrote the turn, or it is the token that answers one. Any host may pass these on."""
    return bool(re.match(_AUTOMATED, without_stamp(text)))


def is_play(text: str) -> bool:
    text = without_stamp(text).lstrip()
    words = re.match(_PLAY_WORDS, text)
    return bool(re.match(_PLAY_TAG, text) or (words and not re.search(_GIVES_ORDER, words["lead"] or "")))


def without_stamp(text: str) -> str:
    return re.sub(_STAMP, "", text)


def split_pasted(text: str) -> tuple[str, str]:
    """A person's own words, and what they pasted after them."""
    if match := re.search(_HANDS_OVER, text):
        return text[: match.end()], text[match.end() :]
    if match := re.compile(_HANDS_OVER_AFTER).search(text := text.rstrip(), max(len(text) - 200, 0)):
        return text[match.start() :], text[: match.start()]
    return text, ""


def _without_elements(text: str) -> str:
    """An element that is never closed runs to the end if it opens a line. Elsewhere a person is talking about it."""
    kept, position, unclosed = [], 0, set()
    for tag in re.finditer(_OPENS_TAG, text):
        if tag.start() < position:
            continue
        end = -1 if tag[1] in unclosed else text.find(f"</{tag[1]}>", tag.end())
        if end >= 0 or text[max(tag.start() - 1, 0) : tag.start()] in ("", "\n"):
            kept.append(text[position : tag.start()])
            position = end + len(tag[1]) + 3 if end >= 0 else len(text)
        else:
            unclosed.add(tag[1])
    return "\n\n".join([*kept, text[position:]])
