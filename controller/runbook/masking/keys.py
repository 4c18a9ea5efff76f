"""Rules for secrets that are known by their shape: services' keys and private keys."""

from runbook.masking.patterns import Rule, Span, regex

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
_KEY_BODY = r"(?:(?>\\+[nr]|[^A-Za-z]){0,40}?(?:%s))+"


def _known_shape(text: str, start: int, end: int) -> Span | None:
    found = regex(rf"{_WORD_START}((?:{'|'.join(_SHAPES)}))").fullmatch(text[start:end])
    assert found
    key = found[1]
    # CSS classes and product names start with sk- too.
    if regex(r"sk-(?!proj-|ant-)(?:[a-z]{1,15}[_-]+|\d{1,5}[a-z]{0,5}[_-]+)*\w{0,12}").fullmatch(
        key
    ):
        return None
    return end - len(key), end


def _private_key(text: str, start: int, end: int) -> Span | None:
    following = regex(f"{_KEY_LINE % 'BEGIN'}|({_KEY_LINE % 'END'})").search(
        text, end, end + 20_000
    )
    if following and following[1]:
        body = text[end : following.start()]
        if regex(r"[A-Za-z0-9+/]{40}|^(?:\\+[nr]|\s)*\w(?:[\w+/=\s]|\\+[nr])*$").search(body):
            return start, following.end()
    line = r"[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80}"
    last_line = r"(?:(?:\\+[nr]|[\r\n])+[A-Za-z0-9+/=]++(?![ \w:]))?"
    cut_off = regex(_KEY_BODY % line + last_line).match(text, end)
    return (start, cut_off.end()) if cut_off else None


def _private_key_tail(text: str, start: int, end: int) -> Span | None:
    """The end of a key whose BEGIN line was cut off, read backwards."""
    gap = r"(?:[nr]\\+|\s){1,8}"
    lines = regex(rf"{gap}[A-Za-z0-9+/=]{{1,76}}(?:{gap}[A-Za-z0-9+/]{{40,76}})+(?!\\)")
    tail = lines.match(text[max(0, start - 8000) : start][::-1])
    return (start - tail.end(), end) if tail else None


RULES: tuple[Rule, ...] = (
    (rf"{_WORD_START}(?:{'|'.join(_SHAPES)})", _known_shape),
    (_KEY_LINE % "BEGIN", _private_key),
    (_KEY_LINE % "END", _private_key_tail),
)
