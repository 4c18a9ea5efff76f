"""Rules for secrets that are known by their place: after a name, in a header, URL or command."""

import string

from runbook.masking.patterns import MASK, Rule, Span, regex
from runbook.masking.values import (
    KEY,
    LONGEST_JUDGED,
    NAME,
    PASSWORD,
    is_secret_literal,
    is_secret_word,
    is_value,
    looks_random,
)

_PROSE = (
    r"(?:an?|and|are|arg(?:ument)?s?|as|can|flags?|for|from|header|if|in|is|on|options?|or|"
    r"param(?:eter)?s?|the|to|tokens?|value|was|when|will|with|[A-Z_]+|[-\[(|].*)\W?"
)
# Groups: the backslashes that escape each quote, the quote, the content, the closing quote.
_QUOTED = r"""[bru]?(\\*+)(["'`])(?:\1\2\1\2)?((?:\1\\\1[\\"']|(?!\1\2|\2).)*+)(\1\2)?"""
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"


def _quoted(text: str, start: int) -> Span | None:
    """The inside of the string literal at `start`, which may be cut off before its end."""
    literal = regex(_QUOTED).match(text, start)
    if literal and (literal[4] or looks_random(literal[3])):
        return literal.span(3)
    return None


def _word(text: str, start: int, stop: str = "", whole: bool = False) -> Span:
    """The unquoted value at `start`, without the punctuation that closes it."""
    pattern = regex(
        rf"(?:\\u00|(?![,;][\w .-]{{1,40}}[=:]|&[a-z_]{{4,40}}=|&&\s|</)[^\s\"'`\\，。；{stop}])*+"
    )
    found = pattern.match(text, start, len(text) if whole else start + LONGEST_JUDGED)
    word = found[0] if found else ""
    if MASK not in word and not word.endswith(".."):
        word = word.rstrip(".,:;)]}")
    return start, start + len(word)


def _assignment(text: str, start: int, end: int) -> Span | None:
    """`name = value`, as shells, code, JSON, YAML and URLs write it."""
    lead = text[start:end]
    operator = regex(r".[\w-]*[\\\"'\]]*").sub("", lead, count=1)
    name_end = start + len(lead.removesuffix(operator).rstrip("\\\"']"))
    context = text[max(0, start - 80) : name_end]
    before = context.rstrip(_NAME_CHARACTERS)
    if before.endswith("\\") and context[len(before)] in "nrt":  # an escape, not part of the name
        before = context[: len(before) + 1]
    name = context[len(before) :]
    if quoted := _quoted(text, end):
        return quoted if is_secret_literal(name, text[slice(*quoted)]) else None
    if operator == "=" and before.endswith(("?", "&", "&amp;")):
        return _parameter(text, end, name)
    if operator == "=" and name.startswith("--"):
        return _flag(text, name_end - len(name), end)
    span = _word(text, end)
    value, after = text[slice(*span)], text[span[1] : span[1] + 8]
    is_secret = is_secret_word(name, value, before, operator, after)
    return _word(text, end, whole=True) if is_secret else None


def _parameter(text: str, start: int, name: str) -> Span | None:
    span = _word(text, start, stop="&#>")
    is_secret = is_secret_literal(name, text[slice(*span)])
    return _word(text, start, stop="&#>", whole=True) if is_secret else None


def _signed_url(text: str, start: int, end: int) -> Span | None:
    value = text[slice(*_word(text, end, stop="&#>"))]
    return _parameter(text, end, "token") if len(value) >= 16 else None


def _argument(text: str, start: int, end: int) -> Span | None:
    """What follows `Authorization: Bearer` or a command's password option."""
    quoted = _quoted(text, end)
    value = text[slice(*quoted or _word(text, end))]
    if not is_value(value) or (regex(_PROSE).fullmatch(value) and not looks_random(value)):
        return None
    return quoted or _word(text, end, whole=True)


def _flag(text: str, start: int, end: int) -> Span | None:
    name = text[start:end].strip("\\\"',= ")
    value = text[slice(*_quoted(text, end) or _word(text, end))]
    name = "--auth-token" if name == "--token" else name
    return _argument(text, start, end) if is_secret_literal(name, value) else None


def _random_word(text: str, start: int, end: int) -> Span | None:
    span = _word(text, end)
    return _word(text, end, whole=True) if looks_random(text[slice(*span)]) else None


def _url_password(text: str, start: int, end: int) -> Span | None:
    user, _, password = text[start + 3 : end - 1].partition(":")
    if not password:
        return (start + 3, end - 1) if len(user) >= 20 and looks_random(user) else None
    if not is_value(password) or regex(r"(?i)pass(?:word)?$|\d+[/?#,]").match(
        password
    ):  # or a port
        return None
    return end - 1 - len(password), end - 1


def _element(text: str, start: int, end: int) -> Span | None:
    name, _, value = text[start : end - 2].partition(">")
    return (end - 2 - len(value), end - 2) if is_secret_literal(name, value) else None


_CLOSE = r"""(?:\\*["']\]?)?"""
_HEADER = rf"""(?i:authorization){_CLOSE} *[:=,] *(?:\\*["'`])?"""
RULES: tuple[Rule, ...] = (
    (rf"{NAME}{_CLOSE}(?:: ?(?:str|string) = |[ \t]*(?::=|=>|[:=])[ \t]*)", _assignment),
    (r"[?&;](?i:key|code|auth|jwt|pwd|pass|sig|(?:x-\w+-)?signature)=", _signed_url),
    (rf"""--[a-z-]*{NAME}(?: |\\*["'], ?)""", _flag),
    (rf"{_HEADER}(?i:bearer|basic|token|bot|apikey) +", _argument),
    (rf"{_HEADER}|[Bb]earer +|hooks\.slack\.com/services/\w+/\w+/", _random_word),
    (r"""curl (?:[^\n|;]* )??(?:-u ?|--user[ =])\\*["']?[\w.@-]*:""", _argument),
    (r"(?:sshpass -p ?|docker login (?:[^\s|;]+ ){0,5}?-p )", _argument),
    (r"mysql(?:dump|admin)? (?:[^\s|;]+ ){0,8}?-p", _argument),
    (r"""://(?:[\w.%+@-]*:(?:[^\s/"'<>\\`]+|[A-Za-z0-9+/=]+)|[\w-]{20,})@""", _url_password),
    (rf"(?i:{PASSWORD}|{KEY})>[^\s<>]+</", _element),
)
