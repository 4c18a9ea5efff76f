"""Codex's messages: each text once, and what the user wrote apart from what Codex added."""

import re
from typing import Any, Literal

from runbook.formats.content import Content, parts_of
from runbook.formats.transcript import Transcript, token

Layer = Literal["item", "event"]

_TAGS = "skill|hook_prompt|turn_aborted|recommended_plugins|environment_context|user_instructions"
# People use such tags too. Their messages also come as events, where only the known tags count.
_INJECTED = {
    layer: re.compile(
        rf"\s*(?:# AGENTS\.md instructions|</?image\b[^>]*>\s*$|<(?:{tags})\b.*</(?:{tags})>\s*$)",
        re.DOTALL,
    )
    for layer, tags in [("event", _TAGS), ("item", rf"{_TAGS}|[\w-]+[_ -](?:instructions|context)")]
}
_NOT_THE_USERS = (
    *("<subagent_notification>", "<user_action>", "Warning: Your account was flagged"),
    *("Warning: apply_patch was requested", "Warning: The maximum number of unified exec"),
)
# The editor and the app put open tabs, attachments or comments before the request.
_WRAPPED = re.compile(r"\s*(?:#|<in-app-).*^## My request(?: for Codex)?:(.*)", re.M | re.DOTALL)
_AMBIENT = ("# Context from my IDE", "# In app browser:", "<in-app-browser-context")
_TYPED = re.compile(
    r"<user_shell_command>(?>\s*<command>(.*?)</command>)\s*<result>\s*"
    r"Exit code: (-?\d+)(?>.*?Output:\n?)(.*)</result>",
    re.DOTALL,
)


def add(role: str, content: Any, layer: Layer, transcript: Transcript) -> None:
    parts = list(parts_of(content))
    if role == "user":
        for part in parts:
            transcript.asked(part.text)
        parts = [part for part in parts if not _INJECTED[layer].match(part.text)]
    text = "\n".join(part.text for part in parts if part.text)
    images = tuple(image for part in parts for image in part.images)
    if not (text.strip() or images):
        return
    said = _unsaid(role, Content(text, images), layer, transcript)
    if role == "user":
        _request(said, transcript)
    else:
        transcript.say(role, said)


def set_goal(objective: str, transcript: Transcript) -> None:
    """`/goal` can start a session with no message. Its event recurs as the work goes on."""
    if objective and transcript.notes.get("objective") != token(objective):
        transcript.notes["objective"] = token(objective)
        if transcript.head.goal:
            transcript.say("system", f"[Goal set: {objective}]")
        else:
            transcript.say("user", objective)


def _unsaid(role: str, content: Content, layer: Layer, transcript: Transcript) -> Content:
    """Most messages come twice, as an item and as an event, in either order."""
    key = token(role + "".join(content.text.split()))
    unpaired = list(transcript.notes.get("unpaired", ()))
    if twin := next((each for each in unpaired if each[0] == key and each[1] != layer), None):
        unpaired.remove(twin)
        content = Content("", () if twin[2] else content.images)
    else:
        unpaired.append([key, layer, bool(content.images)])
    transcript.notes["unpaired"] = unpaired[-8:]
    return content


def _request(content: Content, transcript: Transcript) -> None:
    text = content.text.strip()
    if typed := _TYPED.match(text):
        command, code, output = typed.groups()
        transcript.step("shell", command.strip(), output.removesuffix("\n"), code != "0")
    elif transcript.head.goal and text.startswith(_NOT_THE_USERS):
        transcript.say("system", content)
    elif wrapped := _WRAPPED.match(text):
        transcript.aim(wrapped[1])
        transcript.say(
            "user", Content(wrapped[1] if text.startswith(_AMBIENT) else text, content.images)
        )
    else:
        transcript.say("user", content)
