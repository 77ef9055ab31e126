"""Telling what a person typed from what the host put in a user turn."""

import re

_AUTOMATED = re.compile(
    r"\[cron:|System(?: \(untrusted\))?: \[|\[Inter-session message\]|\[System Message\]"
    r"|\[OpenClaw (?:heartbeat poll|cron wake|exec completion|session event)\]"
    r"|A new session was started via|Pre-compaction memory flush|Read HEARTBEAT\.md"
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
_TAGS = re.compile(
    r"<((?:system-reminder|(?:local-)?command-\w+|bash-\w+|ide_\w+|task-notification|[\w-]{0,30}[-_]hook|hook_prompt|tick"
    r"|goal|\w{1,30}_context|memory-context|user_instructions|user_shell_command|subagent_notification|turn_aborted|skill))"
    r"(?: [^<>]{0,300})?>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
_OPENING = re.compile(r"<([\w-]{1,40})[ >]")
_INTERRUPTED = re.compile(r"\[Request interrupted by user[^\]\n]{0,40}\]")
# "What do you make of this:" and the like hand over someone else's words.
_HANDS_OVER = re.compile(
    r"(?:\b(?:what do you (?:think|make) (?:of|about)|thoughts on|opinion (?:on|of)|look at|read|"
    r"summari[sz]e|translate|found|saw|got|received) (?:this|these|the following)\b"
    r"|\b(?:past(?:ed|ing)|forward(?:ed|ing)|fwd)\b|看看这|转发|粘贴|你怎么看|帮我翻译)[^\n:：]{0,80}?(?:[:：]\s*(?=[\n\"“>「])|[?.？。]?\n)",
    re.IGNORECASE,
)


def strip_envelopes(text: str) -> str:
    return _STAMP.sub("", _ENVELOPES.sub("\n\n", _STAMP.sub("", text))).strip()


def strip_tags(text: str) -> str:
    """Without what a coding client wraps in tags. A message that is only an unknown element is the client's too."""
    if "<" in text:
        text = _TAGS.sub("\n\n", text).strip()
        if (tag := _OPENING.match(text)) and text.endswith(f"</{tag[1]}>"):
            return ""
    return _INTERRUPTED.sub("", text).strip()


def is_automated(text: str) -> bool:
    return bool(_AUTOMATED.match(_STAMP.sub("", text)))


def split_pasted(text: str) -> tuple[str, str]:
    """A person's own words, and what they pasted after them."""
    if match := _HANDS_OVER.search(text):
        return text[: match.end()], text[match.end() :]
    return text, ""
