"""Whose thought a passage is.

The reader goes by tone, and takes many an ordinary note for feedback or advice. So a passage is someone else's only if
it, or a heading above it, points to a speaker, a finding or a source.
"""

import re

import numpy as np

from neonsoul.core.evidence import Passage, People
from neonsoul.core.vocabulary import Provenance, Speaker
from neonsoul.engines.local.lexicon import BOT
from neonsoul.engines.local.rows import Floats

# What each cue multiplies the reader's probability by.
_UNDER_READING_HEADING, _WITHOUT_SOURCE = 25, 0.05  # of advice
_FROM_OWNER, _OWNER_QUOTED, _OWNER_REPORTED, _OWN_TURN, _WITHOUT_SPEAKER = 12, 4, 2, 0.02, 0.01  # of feedback


def _any_of(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(english.split())})(?:s|e?d|ing)?\b|{'|'.join(chinese.split())}", re.IGNORECASE)


_READING = _any_of(
    r"""reading\snotes notes\s(?:on|from) by\s(?-i:[A-Z]\w+) book chapter handbook guide guideline manual playbook
    policy policies code\sof lecture course standards rules principles essay""",
    r"《 读书 摘录 [章讲课]\s 手册 指南 守则 规范",
)
_ADVICE = _any_of(
    """book chapter handbook guide guideline guidance manual playbook policy code standard lecture course talk podcast
    essay article paper post author rule principle maxim advice advise recommend adopt borrow read take took taking
    according following say argue write warn teach hold from""",
    "书 文章 手册 指南 守则 规范 课 讲 作者 建议 主张 采纳 借鉴 读 学 说",
)
_FEEDBACK = _any_of(r"feedback corrections?\sfrom told say said", "反馈 的话 指示 要求 叮嘱")
_SPEECH = _any_of(
    r"""say said tell told ask want write wrote email message reply replied note remark mention point\w*\sout per
    according feedback review complain object thank praise like love prefer appreciate call\w*\s(?:me\s)?out correct
    insist warn remind request agree confirm challenge push\w*\sback question wonder think thought annoy furious upset
    happy pleased delighted comment suggest urge rule instruct stress report credit""",
    "说 问 告诉 反馈 要求 提醒 批评 夸 表扬 嫌 觉得 认为 指出 强调 叮嘱 抱怨 喜欢 希望 让我 来信 回信 评价 同意",
)
_FINDING = _any_of(
    r"""study studies survey data analytics analysis audit research experiment trial measure compare count tally tallied
    show found numbers figures logs history average percent twice half times\sas \d+\sof""",
    "% 统计 数据 研究 调查 对比 比较 实验 百分之 [一两三四五六七八九]成 倍",
)
_CORRECTS = (
    r"(?: \w+)? (?:called (?:me )?out|corrected|reminded me|complained|objected|pushed back|insist|scolded|warned)"
    r"|(?: \w+){0,2}:\W{0,3}[\"“]|批评|指出|提醒|强调|反馈|叮嘱|说?[:：][\"“「]"
)
_QUOTES = re.compile(r"[\"“「]")
# A saying with no speaker, or with only a handle or a label in bold for one.
_OVERHEARD = re.compile(r"""\W*["“「][^"“”「」]*["”」]?\W*$|\W*(?:@|[a-z])[\w-]*\W{0,2}:|\*\*[^*]{1,40}\*\*:? ["“]""")


def provenance_of(passage: Passage, chances: Floats, people: People) -> Provenance:
    """When no provenance is likelier than the other two together, the passage is the agent's own."""
    if passage.speaker is Speaker.USER:
        return Provenance.EXTERNAL
    weighted = chances * np.array([1, _advice_weight(passage), _feedback_weight(passage, people)])
    return list(Provenance)[int(weighted.argmax())] if 2 * weighted.max() >= weighted.sum() else Provenance.SELF


def has_speech(passage: Passage) -> bool:
    return has_speaker(passage.text) or bool(_FEEDBACK.search(passage.setting.headings))


def has_speaker(text: str) -> bool:
    return bool(_QUOTES.search(text) or _SPEECH.search(text))


def owner_corrects(text: str, people: People) -> bool:
    """Whether the owner is quoted, or said to correct the agent. "Ana asked" is usually a task."""
    return _names_owner(text, people, followed_by=_CORRECTS)


def _advice_weight(passage: Passage) -> float:
    if _READING.search(passage.setting.headings):
        return _UNDER_READING_HEADING
    return 1 if _ADVICE.search(passage.text) else _WITHOUT_SOURCE


def _feedback_weight(passage: Passage, people: People) -> float:
    if owner_corrects(passage.text, people):
        return _FROM_OWNER
    named = _names_owner(passage.text, people)
    if BOT.search(passage.text) and not named:
        return 0  # a bot's remark is nobody's feedback
    if passage.place.file.lower().endswith(".jsonl"):
        return _OWN_TURN  # the agent's own turn, which speaks to "you" as a person's would
    if _FEEDBACK.search(passage.setting.headings) or passage.place.file.lower() == "user.md":
        return _FROM_OWNER
    if has_speech(passage) and (named or _names_owner(passage.setting.headings, people)):
        return _OWNER_QUOTED if _QUOTES.search(passage.text) else _OWNER_REPORTED
    if _OVERHEARD.match(passage.text):
        return 0
    return 1 if has_speech(passage) or _FINDING.search(passage.text) else _WITHOUT_SPEAKER


def _names_owner(text: str, people: People, followed_by: str = "") -> bool:
    first_names = (re.escape(word) for name in people.owners for word in name.split()[:1])
    return any(re.search(rf"(?<![a-zA-Z]){name}(?![a-z])(?:{followed_by})", text) for name in first_names)
