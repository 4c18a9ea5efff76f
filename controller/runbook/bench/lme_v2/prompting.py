"""The prompts: ours, a user's replacements, or those of the user's official checkout."""

import ast
import re
from pathlib import Path
from typing import Any

from runbook.bench.prompts import load_prompts
from runbook.errors import UsageError
from runbook.kit import Kit

OURS = Path(__file__).parent / "prompts"
_SLOT = re.compile("\ue000(\\w+)\ue000")


def slot(name: str) -> str:
    """Stands for a value in a text, and is in no prompt."""
    return f"\ue000{name}\ue000"


def load(replacements: Path | None, checkout: Path | None) -> Kit:
    prompts = load_prompts(OURS, replacements)
    if not checkout:
        return prompts
    official = {name: text.encode() for name, text in _official(checkout).items()}
    if replacements and (both := [name for name in official if (replacements / name).exists()]):
        raise UsageError(f"Both --prompts and --official-checkout give {both[0]}: choose one.")
    return Kit(prompts.files | official, prompts.origin)


def _official(checkout: Path) -> dict[str, str]:
    """Has the official functions write their messages about slots, which become variables."""
    try:
        harness = _definitions(checkout, "harness.py", "DOMAIN_SYSTEM_PROMPTS|build_messages")
        judges = _definitions(
            checkout, "qa_eval_metrics.py", r"_\w+_JUDGE_SYSTEM_PROMPT|_build_\w+_judge_messages"
        )

        def message(items: list[dict[str, str]]) -> str:
            messages, _ = harness["build_messages"]("", slot("question"), None, items)
            first, *rest = (part["text"] for part in messages[1]["content"])
            return _template(first + slot("evidence") + rest[-1])

        full, empty = message([{"type": "text", "value": "an item"}]), message([])
        found = {"reader-message.md": f"{{% if is_empty %}}{empty}{{% else %}}{full}{{% endif %}}"}
        for domain in ("web", "enterprise"):
            found[f"reader-{domain}.md"] = _template(harness["DOMAIN_SYSTEM_PROMPTS"][domain])
        for kind in ("abstention", "gotchas"):
            system, user = judges[f"_build_{kind}_judge_messages"](
                question_text=slot("question"),
                reference_answer=slot("gold"),
                model_full_response=slot("reply"),
                model_final_answer=slot("answer"),
            )
            found[f"judge-{kind}.md"] = _template(system["content"])
            found[f"judge-{kind}-message.md"] = _template(user["content"])
    except (OSError, SyntaxError, LookupError, NameError, TypeError, ValueError) as error:
        raise UsageError(
            f"Cannot take the prompts from {checkout} ({type(error).__name__}: {error}): "
            "name a checkout of xiaowu0162/LongMemEval-V2, such as its commit be15ea6."
        ) from None
    return found


def _definitions(checkout: Path, file: str, names: str) -> dict[str, Any]:
    """Runs only these definitions: importing the module would need all its dependencies."""

    def name_of(node: ast.stmt) -> str:
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", node)
        return str(getattr(target, "id", None) or getattr(target, "name", ""))

    module = ast.parse((checkout / "evaluation" / file).read_bytes())
    wanted = [node for node in module.body if re.fullmatch(names, name_of(node))]
    module.body = [*ast.parse("from __future__ import annotations").body, *wanted]
    defined: dict[str, Any] = {}
    exec(compile(module, file, "exec"), defined)
    return defined


def _template(text: str) -> str:
    """Renders to the text exactly, whatever braces and line breaks it has."""
    pieces = enumerate(_SLOT.split(text))
    return "".join(f"{{{{ {piece if odd % 2 else ascii(piece)} }}}}" for odd, piece in pieces)
