"""What a shell command of a log was for, as far as its words tell."""

import re

# These look around, tidy up or set up. They try nothing out.
_CHORES = frozenset(
    """apt apt-get cat cd chmod conda cp diff echo export file find git grep head ls mkdir mv pip
    pip3 pwd rg rm sed source tail touch tree wc which""".split()  # noqa: SIM905
)
_CHORE_ARGUMENTS = frozenset({"--help", "--version", "install"})
_SEPARATOR = re.compile(r"&&|\|\||;")
_SETTINGS = re.compile(r"^\s*(?:\w+=\S*\s+|timeout \S+\s+|sudo\s+)*")
_TESTING = re.compile(r"(?<![a-z])(?:py|run|unit|c|j)?(?:tests?|jest|spec|tox)(?![a-z])")
_STUMBLE = re.compile(
    r"(?i)\bcd\b.{0,200}no such file|command not found|can't open file|python[\d.]*: no module"
)


def trial(command: str) -> list[str]:
    """The words of its first part that runs or builds something. Empty if it is all chores."""
    for part in _SEPARATOR.split(command.partition("<<")[0]):
        words = _SETTINGS.sub("", part.partition("|")[0]).split()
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
