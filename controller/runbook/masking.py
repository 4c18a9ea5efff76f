"""Replaces secrets in text with `[masked]`.

One RE2 pass tells which rules' leads occur, which for most text is none. A rule then reads what
follows each of its leads, and gives the span of the secret there, if it is one.
"""

import re
import string
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any

MASK = "[masked]"
Span = tuple[int, int]

_SHAPES = (
    r"sk-[\w-]{20,}",  # OpenAI, Anthropic and the many that copy them
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",
    r"gl(?:pat|ptt|rt|dt|ft|cbt|oas|soat|imt|agent)-[\w-]{20,}(?:\.\w\w\.\w{9})?",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16,20}\b",
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}[\w-]|GOCSPX-[\w-]{20,}",
    r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{9,}",
    r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    r"(?:hf|npm|gsk|r8|do[opr]_v1|shp(?:at|ca|pa|ss)|lin_api|ntn)_[A-Za-z0-9]{30,}",
    r"(?:xai|pplx)-[A-Za-z0-9]{30,}|(?:pypi-Ag|dckr_pat_|hv[sb]\.|ATATT3|nvapi-)[\w=-]{24,}",
    r"SG\.[\w-]{20,}\.[\w-]{20,}|AGE-SECRET-KEY-1[A-Z0-9]{20,}|dapi[a-f0-9]{32,}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{4,}(?:\.[\w-]*)?|eyJhbGci[\w-]+(?:\.[\w-]+){2,}",
)
# A key may also follow an escaped newline, a percent-encoded separator or a colour code.
_WORD_START = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%(?:3[ADad]|2[02])|\[[0-9;]*m)"
_KEY_LINE = r"----- ?%s[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)? ?-----"
# Between a key's lines: newlines (escaped too), quotes, line numbers and diff marks.
_KEY_BODY = r"(?:(?:\\+[nr]|[^A-Za-z]){0,40}?(?:%s))+"

_PASSWORD = r"pass(?:word|wd|phrase)|[_.-](?:pass|pwd)|secret"
_KEY = r"(?:api|access|secret|private|account|auth|license|master|signing|encryption)[_-]?key"
_SURE_NAME = (
    rf"(?i)(?:{_PASSWORD}|{_KEY}|secret_key_base|(?-i:[A-Z0-9]_TOKEN|^TOKEN)|(?:access|api|auth|"
    r"bearer|bot|github|gitlab|hf|id|private|refresh|secret|session|slack)[_-]?token)$"
)
# These often name something else, so their value has to look random.
_LOOSE_NAME = (
    r"token|(?-i:_KEY|_PAT)|credentials?|[_\"']auth|sessid|(?-i:sessionid|SESSIONID)|key-data"
)
_NAME = rf"(?i:{_PASSWORD}|{_KEY}|secret_key_base|{_LOOSE_NAME})"
_HARMLESS_NAME = (
    r"(?i)(?:^|[_.-])(?:(?:[be]os|pad|unk|mask|cls|sep|start|end|stop|max|per|next|page)_?token|"
    r"(?:public|pub|cache|primary|foreign|sort|gpg)_key|publickeytoken|(?:to|first|second|should|must)_pass|"
    r"(?:no|ask|has|is|use|show|require|requires)[_-]\w+)$"
)
_NOT_A_VALUE = "(?is)" + "|".join(
    (
        # Blanks, and what is hidden already.
        r"\W*|.*(?:\[masked\]|\.\.\.|…|\*\*\*).*|(?:\w+[_-])*x{3,}|redacted|hidden",
        # References to a value that is kept elsewhere.
        r".*(?:\$[{(]|\{\{|\{\w*\}|%\(\w+\)s).*|%\w+%|(?:%[sr]\W?)+|\{.*\}|https?://[^@]*|(?:~|\.\.?)/.*",
        r"(?-i:\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d|env:\w+)(?:[/:.][\w/:.$-]*)?|(?:/[a-z_.-]+){2,})",
        r"(?-i:[A-Z_]+_(?:TOKEN|KEY|PASSWORD|SECRET))",
        # Placeholders.
        r"<.*>|[{<\[][a-z_ .:|'()\[\]-]*[}\]]?|[a-z_-]+[_-]here|placeholder|todo",
        r"(?:\w+[_-])?(?:your|insert|replace|enter)(?:[_ -][a-z_ -]*|token|password|(?:api)?key)",
        # Constants and types.
        r"(?:none|null|nil|undefined|true|false|![01])(?:[,;].*)?|yes|no|on|off|empty|required|optional",
        r"str|string\??|text|bytes|bool|boolean|int|any",
        # The code between two strings, when the first ends with a secret's name.
        r"\+[\w.()]{1,30}\+|\s*[+,%] .*|[\s),\]}:](?:.{0,5}|.*\s.*)|\)[.,;].*\(|\\+[nr].*",
    )
)
# Generated passwords hold brackets and dollars too, but code does not mix them with these marks.
_GENERATED = r"(?=.*\d)(?=.*[a-z])(?=.+[!@#^&])(?!.*\*\*\*|.*\[masked)[^\s.{}]{10,}"
_LABEL = r"(?=[A-Z].* )(?:.*[.:?]|.*(?i:password|token|secret|key)\b.*)"
_PROSE = (
    r"(?:an?|and|are|arg(?:ument)?s?|as|can|flags?|for|from|header|if|in|is|on|options?|or|"
    r"param(?:eter)?s?|the|to|tokens?|value|was|when|will|with|[A-Z_]+|[-\[(|].*)\W?"
)
# Groups: the backslashes that escape each quote, the quote, the content, the closing quote.
_QUOTED = r"""[bru]?(\\*+)(["'`])(?:\1\2\1\2)?((?:\1\\\1[\\"']|(?!\1\2|\2).)*+)(\1\2)?"""
_CODE_PATH = r"(?:self|this|cls|os|settings|config|args|process)\..*|[\w.]*PrivateKey[A-Za-z]*"
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_LONGEST_JUDGED = 200  # a value is judged by its start, so that refusing one takes bounded time


@cache
def _re(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _looks_random(value: str) -> bool:
    """Words and identifiers are made of long runs of letters, and generated secrets are not."""
    if _re(_GENERATED).fullmatch(value):
        return True
    if len(value) < 8 or not _re(r"[\w.~+/=%:|!@#$^&*-]+").fullmatch(value):
        return False
    runs = _re(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value)
    seams = len(_re(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])|\w(?=[!@#$^])").findall(value))
    is_choppy = seams >= 3 and sum(map(len, runs)) <= 3.5 * len(runs)
    return is_choppy or seams >= 8 or bool(len(runs) > 1 and _re(r"\d{6}").search(value))


def _only_names(value: str, name: str) -> bool:
    """Whether the value just repeats the name, as labels and variables do."""
    value, name = (_re(r"[\W_]").sub("", part.lower()) for part in (value, name))
    return bool(value) and name.endswith(value)


def _is_value(value: str) -> bool:
    if len(value) > _LONGEST_JUDGED:
        value = value[: _LONGEST_JUDGED - 1] + value[-1]
    return not _re(_NOT_A_VALUE).fullmatch(value) or bool(_re(_GENERATED).fullmatch(value))


def _is_secret_literal(name: str, value: str) -> bool:
    if not _re(_SURE_NAME).search(name) and not _looks_random(value):
        return False
    if _re(_HARMLESS_NAME).search(name) or _only_names(value, name):
        return False
    return _is_value(value) and not _re(_LABEL).fullmatch(value)


def _is_secret_word(name: str, value: str, before: str, operator: str, after: str) -> bool:
    """An unquoted value may be code or prose, so its surroundings decide."""
    if not _is_secret_literal(name, value) or _re(_CODE_PATH).fullmatch(value):
        return False
    if _looks_random(value):
        return True
    in_call = before.rstrip().endswith(("(", ",")) or after.startswith((",", ")"))
    if name.isupper() and operator == "=" and not in_call:  # an environment variable, or a call
        return not _re(r"=.*|[A-Za-z_.\d]*[(\[][\w.,=()\[\]]*").fullmatch(value)
    if _re(r"[\w.:>!&*$@?-]*[(\[{<]|[=>|-]").match(value):  # a call, an index or an operator
        return False
    if not _re(r"[&*@!]?[A-Za-z_]+\d?(?:(?:\.|->|::)[A-Za-z_]\w*)*[!?]?").fullmatch(value):
        return not value.isdigit() or len(value) >= 4
    if in_call or "." in value:
        return False
    if operator.strip() == ":" and _re(r"(?:^|\n|\\n|\d[\t→])[ +-]*$").search(before):
        is_type_or_variable = _re(r"[a-z][A-Z]|_(?:password|token|key)$").search(value)
        if _ends_line(after) and (name.isupper() or not is_type_or_variable):  # YAML
            return True
    if _re(r"(?i)_|pass|pwd|secret|token|key").search(value):
        return False
    if operator == "=":  # a properties file or a connection string, unless indented like code
        return not _re(r"(?:\n|\\n)(?:[ \t]|\\t)+$").search(before)
    return value[-1].isdigit() and len(value) > 6


def _ends_line(after: str) -> bool:
    return bool(_re(r"""$|[\r\n"]|\\+[rn"]| +#""").match(after))


def _quoted(text: str, start: int) -> Span | None:
    """The inside of the string literal at `start`, which may be cut off before its end."""
    literal = _re(_QUOTED).match(text, start)
    if literal and (literal[4] or _looks_random(literal[3])):
        return literal.span(3)
    return None


def _word(text: str, start: int, stop: str = "", whole: bool = False) -> Span:
    """The unquoted value at `start`, without the punctuation that closes it."""
    pattern = _re(
        rf"(?:\\u00|(?![,;][\w .-]{{1,40}}[=:]|&[a-z_]{{4,40}}=|&&\s|</)[^\s\"'`\\，。；{stop}])*+"
    )
    found = pattern.match(text, start, len(text) if whole else start + _LONGEST_JUDGED)
    word = found[0] if found else ""
    if MASK not in word and not word.endswith(".."):
        word = word.rstrip(".,:;)]}")
    return start, start + len(word)


def _assignment(text: str, start: int, end: int) -> Span | None:
    """`name = value`, as shells, code, JSON, YAML and URLs write it."""
    lead = text[start:end]
    operator = _re(r".[\w-]*[\\\"'\]]*").sub("", lead, count=1)
    name_end = start + len(lead.removesuffix(operator).rstrip("\\\"']"))
    context = text[max(0, start - 80) : name_end]
    before = context.rstrip(_NAME_CHARACTERS)
    if before.endswith("\\") and context[len(before)] in "nrt":  # an escape, not part of the name
        before = context[: len(before) + 1]
    name = context[len(before) :]
    if quoted := _quoted(text, end):
        return quoted if _is_secret_literal(name, text[slice(*quoted)]) else None
    if operator == "=" and before.endswith(("?", "&", "&amp;")):
        return _parameter(text, end, name)
    if operator == "=" and name.startswith("--"):
        return _flag(text, name_end - len(name), end)
    span = _word(text, end)
    value, after = text[slice(*span)], text[span[1] : span[1] + 8]
    is_secret = _is_secret_word(name, value, before, operator, after)
    return _word(text, end, whole=True) if is_secret else None


def _parameter(text: str, start: int, name: str) -> Span | None:
    span = _word(text, start, stop="&#>")
    is_secret = _is_secret_literal(name, text[slice(*span)])
    return _word(text, start, stop="&#>", whole=True) if is_secret else None


def _signed_url(text: str, start: int, end: int) -> Span | None:
    value = text[slice(*_word(text, end, stop="&#>"))]
    return _parameter(text, end, "token") if len(value) >= 16 else None


def _argument(text: str, start: int, end: int) -> Span | None:
    """What follows `Authorization: Bearer` or a command's password option."""
    quoted = _quoted(text, end)
    value = text[slice(*quoted or _word(text, end))]
    if not _is_value(value) or (_re(_PROSE).fullmatch(value) and not _looks_random(value)):
        return None
    return quoted or _word(text, end, whole=True)


def _flag(text: str, start: int, end: int) -> Span | None:
    name = text[start:end].strip("\\\"',= ")
    value = text[slice(*_quoted(text, end) or _word(text, end))]
    name = "--auth-token" if name == "--token" else name
    return _argument(text, start, end) if _is_secret_literal(name, value) else None


def _random_word(text: str, start: int, end: int) -> Span | None:
    span = _word(text, end)
    return _word(text, end, whole=True) if _looks_random(text[slice(*span)]) else None


def _url_password(text: str, start: int, end: int) -> Span | None:
    user, _, password = text[start + 3 : end - 1].partition(":")
    if not password:
        return (start + 3, end - 1) if len(user) >= 20 and _looks_random(user) else None
    if not _is_value(password) or _re(r"(?i)pass(?:word)?$|\d+[/?#,]").match(password):  # or a port
        return None
    return end - 1 - len(password), end - 1


def _element(text: str, start: int, end: int) -> Span | None:
    name, _, value = text[start : end - 2].partition(">")
    return (end - 2 - len(value), end - 2) if _is_secret_literal(name, value) else None


def _known_shape(text: str, start: int, end: int) -> Span | None:
    found = _re(rf"{_WORD_START}((?:{'|'.join(_SHAPES)}))").fullmatch(text[start:end])
    assert found
    key = found[1]
    # CSS classes and product names start with sk- too.
    if _re(r"sk-(?!proj-|ant-)(?:[a-z]{1,15}[_-]+|\d{1,5}[a-z]{0,5}[_-]+)*\w{0,12}").fullmatch(key):
        return None
    return end - len(key), end


def _private_key(text: str, start: int, end: int) -> Span | None:
    following = _re(f"{_KEY_LINE % 'BEGIN'}|({_KEY_LINE % 'END'})").search(text, end, end + 20_000)
    if following and following[1]:
        body = text[end : following.start()]
        if _re(r"[A-Za-z0-9+/]{40}|^(?:\\+[nr]|\s)*\w(?:[\w+/=\s]|\\+[nr])*$").search(body):
            return start, following.end()
    line = r"[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80}"
    last_line = r"(?:(?:\\+[nr]|[\r\n])+[A-Za-z0-9+/=]++(?![ \w:]))?"
    cut_off = _re(_KEY_BODY % line + last_line).match(text, end)
    return (start, cut_off.end()) if cut_off else None


def _private_key_tail(text: str, start: int, end: int) -> Span | None:
    """The end of a key whose BEGIN line was cut off, read backwards."""
    gap = r"(?:[nr]\\+|\s){1,8}"
    lines = _re(rf"{gap}[A-Za-z0-9+/=]{{1,76}}(?:{gap}[A-Za-z0-9+/]{{40,76}})+(?!\\)")
    tail = lines.match(text[max(0, start - 8000) : start][::-1])
    return (start - tail.end(), end) if tail else None


_CLOSE = r"""(?:\\*["']\]?)?"""
_HEADER = rf"""(?i:authorization){_CLOSE} *[:=,] *(?:\\*["'`])?"""
_RULES: tuple[tuple[str, Callable[[str, int, int], Span | None]], ...] = (
    (rf"{_WORD_START}(?:{'|'.join(_SHAPES)})", _known_shape),
    (_KEY_LINE % "BEGIN", _private_key),
    (_KEY_LINE % "END", _private_key_tail),
    (rf"{_NAME}{_CLOSE}(?:: ?(?:str|string) = |[ \t]*(?::=|=>|[:=])[ \t]*)", _assignment),
    (r"[?&;](?i:key|code|auth|jwt|pwd|pass|sig|(?:x-\w+-)?signature)=", _signed_url),
    (rf"""--[a-z-]*{_NAME}(?: |\\*["'], ?)""", _flag),
    (rf"{_HEADER}(?i:bearer|basic|token|bot|apikey) +", _argument),
    (rf"{_HEADER}|[Bb]earer +|hooks\.slack\.com/services/\w+/\w+/", _random_word),
    (r"""curl (?:[^\n|;]* )??(?:-u ?|--user[ =])\\*["']?[\w.@-]*:""", _argument),
    (r"(?:sshpass -p ?|docker login (?:[^\s|;]+ ){0,5}?-p )", _argument),
    (r"mysql(?:dump|admin)? (?:[^\s|;]+ ){0,8}?-p", _argument),
    (r"""://(?:[\w.%+@-]*:(?:[^\s/"'<>\\`]+|[A-Za-z0-9+/=]+)|[\w-]{20,})@""", _url_password),
    (rf"(?i:{_PASSWORD}|{_KEY})>[^\s<>]+</", _element),
)


@cache
def _compiled() -> tuple[Any, list[Any]]:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 32 << 20
    gate = re2.Set.SearchSet(options)
    for lead, _ in _RULES:
        gate.Add(lead.encode())
    gate.Compile()
    return gate, [re2.compile(lead.encode(), options) for lead, _ in _RULES]


def _secrets(text: str) -> Iterator[Span]:
    gate, leads = _compiled()
    data = text.encode("latin-1", "replace")  # a byte for each character, so offsets carry over
    for rule in gate.Match(data) or ():
        covered = 0
        for lead in leads[rule].finditer(data):
            start, end = lead.span()
            span = _RULES[rule][1](text, start, end) if end > covered else None
            if span and span[0] < span[1]:
                covered = span[1]
                yield span


def find_secrets(text: str) -> list[Span]:
    """Where the secrets are: (start, end) offsets, in order and apart."""
    spans: list[Span] = []
    for start, end in sorted(_secrets(text)):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def mask(text: str) -> str:
    """The text with each secret replaced; the very same object if it holds none."""
    # A replacement changes its neighbours' surroundings, so look again until nothing is left.
    while spans := find_secrets(text):
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        masked = MASK.join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        if masked == text:
            break
        text = masked
    return text


@lru_cache(maxsize=1024)
def _names_secret(key: str) -> bool:
    return bool(_re(f"{_NAME}$").search(f'"{key}'))


def _mask_named(name: str, value: str) -> str:
    if name.lower().endswith("authorization"):
        return mask(f"Authorization: {value}").removeprefix("Authorization: ")
    name = name[-80:]
    return MASK if _names_secret(name) and _is_secret_literal(name, value) else mask(value)


def mask_json(value: Any) -> Any:
    """A copy of a JSON value with its strings masked, and the values of keys that name secrets."""
    root = [value]
    pending: list[tuple[Any, Any, str]] = [(root, 0, "")]  # a stack, since depth has no limit
    while pending:
        parent, place, name = pending.pop()
        item = parent[place]
        if isinstance(item, str):
            parent[place] = _mask_named(name, item) if name else mask(item)
        elif isinstance(item, dict):
            copy = parent[place] = {}
            for key, child in item.items():
                safe_key = mask(key) if isinstance(key, str) else key
                while safe_key is not key and (safe_key in copy or safe_key in item):
                    safe_key += "'"
                copy[safe_key] = child
                label = item.get("name") if key == "value" else key
                pending.append((copy, safe_key, label if isinstance(label, str) else ""))
        elif isinstance(item, list | tuple):
            children = parent[place] = list(item)
            for index, previous in enumerate(["", *item][:-1]):
                is_flag = isinstance(previous, str) and _re(r"--[\w-]+").fullmatch(previous)
                is_value = is_flag and not str(item[index]).startswith("-")
                pending.append((children, index, previous if is_value else name))
    return root[0]
