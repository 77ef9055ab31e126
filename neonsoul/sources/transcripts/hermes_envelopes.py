"""What Hermes adds to a user row. Its markers are plain text, so each is taken to reach as far as it might."""

import re

from neonsoul.sources.transcripts.envelopes import is_automated, strip_tags, without_stamp

# Hermes prompts itself with these. It may join one to the end of a person's turn when it compacts.
_PROMPTS = re.compile(
    r"^(?:\[(?:Continuing toward |The work looks complete|ASYNC DELEGATION |Background process |INTERNAL NOTIFICATION"
    r"|Your active task list|Planning state preserved|Session was just handed off|CRITICAL — MESSAGE RECALLED"
    r"|Cron delivery: |Delivered from |Home Assistant\]|/learn\]|System: |IMPORTANT: (?:Background|MCP|The ))"
    r"|Cronjob Response:|You've reached the maximum number of tool-calling|You just executed tool calls but"
    r"|Your previous turn indicated a tool call|Continue from the compressed conversation"
    r"|Set up the '[^\n]{1,100}' automation|reaction:(?:added|removed):|/card )",
    re.MULTILINE,
)
_ADDITIONS = (
    rf"{_PROMPTS.pattern}.*",
    # Nothing marks where these end, so a caption after an inlined file can't be told from the file's last paragraph.
    r"^(?:--- (?:Attached Context|Context Warnings) ---$|\[Content of [^\n]{1,300}\]:|\[Attached (?:file|image): "
    r"|\[(?:CONTEXT (?:COMPACTION|SUMMARY)|Mixture of Agents |Slack Block Kit|The user shared a location)|📎 ).*",
    # These hold other people's text, which may imitate their end. The last end counts.
    r'^\[Replying to[^\n"]{0,100}: "(?:.*"\]$|.*)',
    r"^\[Quoted message\]:(?:.*\n\n|.*)",
    r"^\[The user (?:sent|attached) an image[^\n]{0,40}:\n(?:.*^\[[^\n]{0,40}vision_analyze [^\n]{0,2000}\]$|.*)",
    r"^\[The user sent a sticker(?:.*\(=\^\.w\.\^=\)\]|.*)",
    r"^\[Thread context(?:.*^\[End of thread context\]|.*)",
    r"^\[Observed Telegram group context(?:.*^\[Current addressed message[^\n]*|.*)",
    r"\A.*^\[New message\]$",
    # Hermes' own notes.
    r"^\[(?:System note: |Note: model was |USER INITIATED |The user (?:sent|attached|attempted) "
    r"|User (?:sent|attached) |Triggering message id|Image attached|Replied-to |(?:image|video|audio|document) '"
    r"|Voice channel|voice message |Slack app context|Telegram [\w ]{1,30} skipped|This message was recalled"
    r"|A high-risk confirmation|You can examine it with|/?OUT-OF-BAND USER MESSAGE).*?(?:\]$|\Z)",
    r"^\[(?:Voice input —|Mentioned: |owner reply)[^\]\n]{0,200}\]|\[Pasted text #\d+[^\]\n]{0,300}\]",
    r"^\[Slack attachment notice\].*?(?:\n\n|\Z)",
    r"^\(The user sent a message with no text content\)|\AWhat do you see in this image\?(?=\n\n\[Image attached)",
)
_ADDED = tuple(re.compile(pattern, re.DOTALL | re.MULTILINE) for pattern in _ADDITIONS)


def unwrapped(row: str) -> tuple[str, bool]:
    """What a person typed in a user row, and whether the row is Hermes prompting itself."""
    row = without_stamp(row).strip()
    # Each is sought in the whole row, since taking one out first could take another's opening with it.
    spans = sorted(found.span() for pattern in _ADDED for found in pattern.finditer(row))
    kept, position = [], 0
    for start, end in spans:
        kept.append(row[position:start])
        position = max(position, end)
    typed = strip_tags("\n\n".join([*kept, row[position:]]))
    return typed, is_automated(row) or is_automated(typed) or (not typed and bool(_PROMPTS.search(row)))
