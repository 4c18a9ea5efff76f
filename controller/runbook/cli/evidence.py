"""Evidence as people read it."""

from runbook.cli.terminal import say, warn
from runbook.evidence.model import CHARACTERS_PER_TOKEN, Evidence

_STYLES = {"## ": "bold cyan", "### ": "cyan", "after: ": "yellow", "goal: ": "yellow", "… ": "dim"}


def print_text(text: str) -> None:
    for line in text.split("\n"):
        style = next((style for start, style in _STYLES.items() if line.startswith(start)), None)
        say(line, "green" if line.lstrip().startswith("+ ") else style)


def print_evidence(evidence: Evidence) -> None:
    for item in evidence.items:
        if item.type == "image":
            say(f"screenshot: {item.value}", "magenta")
        else:
            say()
            print_text(item.value)
    tokens = -(-len(evidence.text) // CHARACTERS_PER_TOKEN)
    found = f"{tokens:,} tokens" if evidence.items else "nothing found"
    fallback = " (a fallback)" if evidence.fallback else ""
    say(f"\n{evidence.mode} mode{fallback} · {evidence.seconds:.2f} s · {found}", "dim")


def print_warnings(evidence: Evidence) -> None:
    for warning in filter(None, [evidence.fallback, *evidence.warnings]):
        warn(f"runbook: {warning}")
