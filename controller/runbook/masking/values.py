"""Judges whether a name and a value make a secret, or are code, prose or a placeholder."""

from runbook.masking.patterns import regex

PASSWORD = r"pass(?:word|wd|phrase)|[_.-](?:pass|pwd)|secret"
KEY = r"(?:api|access|secret|private|account|auth|license|master|signing|encryption)[_-]?key"
_SURE_NAME = (
    rf"(?i)(?:{PASSWORD}|{KEY}|secret_key_base|(?-i:[A-Z0-9]_TOKEN|^TOKEN)|(?:access|api|auth|"
    r"bearer|bot|github|gitlab|hf|id|private|refresh|secret|session|slack)[_-]?token)$"
)
# These often name something else, so their value has to look random.
_LOOSE_NAME = (
    r"token|(?-i:_KEY|_PAT)|credentials?|[_\"']auth|sessid|(?-i:sessionid|SESSIONID)|key-data"
)
NAME = rf"(?i:{PASSWORD}|{KEY}|secret_key_base|{_LOOSE_NAME})"
_HARMLESS_NAME = (
    r"(?i)(?:^|[_.-])(?:(?:[be]os|pad|unk|mask|cls|sep|start|end|stop|max|per|next|page)_?token|"
    r"(?:public|pub|cache|primary|foreign|sort|gpg)_key|publickeytoken|(?:to|first|second|should|must)_pass|"
    r"(?:no|ask|has|is|use|show|require|requires)[_-]\w+)$"
)
_NOT_A_VALUE = "(?is)" + "|".join(
    (
        # Blanks, and what is hidden already.
        r"\W*|.*(?:\[masked\]|\.\.\.|…|\*\*\*).*|(?:\w[\w-]*[_-])?x{3,}|redacted|hidden",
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
_CODE_PATH = r"(?:self|this|cls|os|settings|config|args|process)\..*|[\w.]*PrivateKey[A-Za-z]*"
LONGEST_JUDGED = 200  # a value is judged by its start, so that refusing one takes bounded time


def looks_random(value: str) -> bool:
    """Words and identifiers are made of long runs of letters, and generated secrets are not."""
    if regex(_GENERATED).fullmatch(value):
        return True
    if len(value) < 8 or not regex(r"[\w.~+/=%:|!@#$^&*-]+").fullmatch(value):
        return False
    runs = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value)
    seams = len(regex(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])|\w(?=[!@#$^])").findall(value))
    is_choppy = seams >= 3 and sum(map(len, runs)) <= 3.5 * len(runs)
    return is_choppy or seams >= 8 or bool(len(runs) > 1 and regex(r"\d{6}").search(value))


def _only_names(value: str, name: str) -> bool:
    """Whether the value just repeats the name, as labels and variables do."""
    value, name = (regex(r"[\W_]").sub("", part.lower()) for part in (value, name))
    return bool(value) and name.endswith(value)


def is_value(value: str) -> bool:
    if len(value) > LONGEST_JUDGED:
        value = value[: LONGEST_JUDGED - 1] + value[-1]
    return not regex(_NOT_A_VALUE).fullmatch(value) or bool(regex(_GENERATED).fullmatch(value))


def is_secret_literal(name: str, value: str) -> bool:
    if not regex(_SURE_NAME).search(name) and not looks_random(value):
        return False
    if regex(_HARMLESS_NAME).search(name) or _only_names(value, name):
        return False
    return is_value(value) and not regex(_LABEL).fullmatch(value)


def is_secret_word(name: str, value: str, before: str, operator: str, after: str) -> bool:
    """An unquoted value may be code or prose, so its surroundings decide."""
    if not is_secret_literal(name, value) or regex(_CODE_PATH).fullmatch(value):
        return False
    if looks_random(value):
        return True
    in_call = before.rstrip().endswith(("(", ",")) or after.startswith((",", ")"))
    if name.isupper() and operator == "=" and not in_call:  # an environment variable, or a call
        return not regex(r"=.*|[A-Za-z_.\d]*[(\[][\w.,=()\[\]]*").fullmatch(value)
    if regex(r"[\w.:>!&*$@?-]*[(\[{<]|[=>|-]").match(value):  # a call, an index or an operator
        return False
    if not regex(r"[&*@!]?[A-Za-z_]+\d?(?:(?:\.|->|::)[A-Za-z_]\w*)*[!?]?").fullmatch(value):
        return not value.isdigit() or len(value) >= 4
    if in_call or "." in value:
        return False
    if operator.strip() == ":" and regex(r"(?:^|\n|\\n|\d[\t→])[ +-]*$").search(before):
        is_type_or_variable = regex(r"[a-z][A-Z]|_(?:password|token|key)$").search(value)
        if _ends_line(after) and (name.isupper() or not is_type_or_variable):  # YAML
            return True
    if regex(r"(?i)_|pass|pwd|secret|token|key").search(value):
        return False
    if operator == "=":  # a properties file or a connection string, unless indented like code
        return not regex(r"(?:\n|\\n)(?:[ \t]|\\t)+$").search(before)
    return value[-1].isdigit() and len(value) > 6


def _ends_line(after: str) -> bool:
    return bool(regex(r"""$|[\r\n"]|\\+[rn"]| +#""").match(after))
