"""A benchmark's prompts: Jinja templates by file name, which a user can replace."""

from pathlib import Path

from runbook.errors import UsageError
from runbook.kit import Kit


def load_prompts(defaults: Path, replacements: Path | None = None) -> Kit:
    """A `.md` file in `replacements` replaces its namesake. A faulty one costs no model call."""
    files = _read(defaults)
    if replacements is None:
        return Kit(files, "of prompts")
    own = _read(replacements)
    names = ", ".join(sorted(files))
    if not own:
        raise UsageError(f"{replacements} must be a folder with some of {names}.")
    prompts = Kit(files | own, str(replacements))
    for name in own:
        if name not in files:
            raise UsageError(f"{replacements / name} replaces no prompt: there are {names}.")
        if not prompts.files[name].strip():
            raise UsageError(f"{replacements / name} is empty: for no text, write `{{# none #}}`.")
        prompts.compile(name)
    return prompts


def hash_of(prompts: Kit, prefix: str) -> str:
    """Of one stage's prompts, so that a change to another's costs it no saved work."""
    return Kit({name: t for name, t in prompts.files.items() if name.startswith(prefix)}, "").hash


def _read(folder: Path) -> dict[str, bytes]:
    """Hidden files are an editor's or macOS's."""
    return {file.name.lower(): file.read_bytes() for file in folder.glob("[!.]*.[mM][dD]")}
