"""What a shell command of a log was for, as far as its words tell."""

import re
from functools import lru_cache

# These look around, tidy up or set up. They try nothing out.
_CHORES = frozenset(
    """# . apt apt-get awk cat cd chmod conda cp cut diff echo export file find git grep head jq ls
    mkdir mv pip pip3 printf pwd rg rm sed set sort source tail tee touch tree true uniq wc which
    xargs""".split()  # noqa: SIM905
)
_CHORE_ARGUMENTS = frozenset({"--help", "--version", "install"})
_SEPARATOR = re.compile(r"&&|\|\||[;\n]| \| ")
_HERE_DOCUMENT = re.compile(r"""<<-? *['"]?(\w+)['"]?(.*)(?s:.*?)(?:^\t*\1$|\Z)""", re.MULTILINE)
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_SEPARATORS_AWAY = str.maketrans("&|;\n", "    ")
_SETTINGS = re.compile(r"^\s*(?:\w+=\S*\s+|timeout \S+\s+|sudo\s+)*")
_TESTING = re.compile(r"(?<![a-z])(?:py|run|unit|c|j)?(?:tests?|jest|spec|tox)(?![a-z])")
_STUMBLE = re.compile(
    r"(?i)\bcd\b.{0,200}no such file|command not found|can't open file|python[\d.]*: no module"
)


@lru_cache(maxsize=1024)
def trial(command: str) -> list[str]:
    """The words of its first part that runs or builds something. Empty if it is all chores."""
    command = _HERE_DOCUMENT.sub(r"\2", command).replace("\\\n", " ")
    command = _QUOTED.sub(lambda quoted: quoted[0].translate(_SEPARATORS_AWAY), command)
    for part in _SEPARATOR.split(command):
        words = _SETTINGS.sub("", part).split()
        if words and words[0] not in _CHORES and _CHORE_ARGUMENTS.isdisjoint(words[1:4]):
            return words
    return []


def subject(command: str) -> list[str]:
    """What it tries out, the same from any folder, under any interpreter and with any flags."""
    words = [word.rpartition("/")[2] for word in trial(command) if word[0] != "-"]
    return [word for word in words[1:] if ">" not in word] or words[:1]


def runs_tests(command: str) -> bool:
    return _TESTING.search(" ".join(trial(command))) is not None


def is_stumble(output: str) -> bool:
    """Whether the command never got to run."""
    return _STUMBLE.search(output) is not None
