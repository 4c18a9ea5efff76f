"""The kit: the workflows, helpers and manifest templates that an agent works with."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from runbook.errors import RunbookError, UsageError

if TYPE_CHECKING:
    from jinja2 import Environment

FOLDERS = ("workflows", "helpers", "manifests")

_PACKAGE = Path(__file__).parent
# The wheel carries the kit inside the package; a checkout has it at the top.
DEFAULT_KIT = (
    _PACKAGE / "default_kit" if _PACKAGE.parent.name != "controller" else _PACKAGE.parents[1]
)

_DESCRIPTION = re.compile(r'\A#!.*\n\s*(?:"""(?s:(.*?))"""|((?:#.*\n)+))')


@dataclass(frozen=True)
class Helper:
    name: str
    description: str


@dataclass
class Kit:
    files: dict[str, bytes]
    """By path, such as `helpers/search`."""
    origin: str
    commit: str | None = None

    @classmethod
    def load(cls, source: str | None = None) -> "Kit":
        """`source` is a folder or `FOLDER@REVISION`. None is the kit that runbook ships."""
        if source is None:
            return cls(_read_folder(DEFAULT_KIT), "default")
        folder, revision = Path(source).expanduser(), None
        cuts = (at.start() for at in re.finditer("@", source))
        while not folder.is_dir():
            if (cut := next(cuts, None)) is None:
                raise UsageError(f"There is no kit at {source}: `runbook kit init DIR` makes one.")
            folder, revision = Path(source[:cut]).expanduser(), source[cut + 1 :]
        files, commit = _read_git(folder.resolve(), revision)
        if not files:
            raise UsageError(f"{source} is not a kit: it has no {', '.join(FOLDERS)} folder.")
        return cls(files, source, commit)

    @cached_property
    def hash(self) -> str:
        digest = hashlib.sha256()
        for path, content in sorted(self.files.items()):
            digest.update(f"{path}\0{len(content)}\0".encode() + content)
        return digest.hexdigest()[:16]

    def identity(self) -> dict[str, str | None]:
        return {"kit": self.origin, "kit_commit": self.commit, "kit_hash": self.hash}

    def paths(self, folder: str) -> list[str]:
        """The files directly in a folder."""
        return sorted(path for path in self.files if str(PurePosixPath(path).parent) == folder)

    @property
    def helpers(self) -> list[Helper]:
        """A helper describes itself in the docstring or comment under its `#!` line."""
        found = []
        for path in self.paths("helpers"):
            name, text = PurePosixPath(path).name, self.files[path].decode(errors="replace")
            if not name.startswith("_"):
                described = _DESCRIPTION.match(text)
                comment = re.sub(r"(?m)^# ?", "", described[2] or "") if described else ""
                description = (described and described[1]) or comment
                found.append(Helper(name, description.strip() or name))
        return found

    def render(self, path: str, **context: Any) -> str:
        from jinja2 import TemplateNotFound

        try:
            return self._templates.get_template(path).render(context).strip()
        except TemplateNotFound as error:
            raise RunbookError(f"The kit {self.origin} has no file {error.name}.") from error
        except RunbookError:
            raise
        except Exception as error:  # a template is a program, and can raise anything
            line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
            raise RunbookError(f"The kit's template {path}{line} failed: {error}.") from error

    @cached_property
    def _templates(self) -> "Environment":
        from jinja2 import FunctionLoader, StrictUndefined
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        files = self.files
        return ImmutableSandboxedEnvironment(
            loader=FunctionLoader(lambda p: files[p].decode("utf-8-sig") if p in files else None),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )


def _belongs(path: PurePosixPath) -> bool:
    is_litter = any(part.startswith(".") or part == "__pycache__" for part in path.parts)
    return path.parts[0] in FOLDERS and not is_litter and not path.name.endswith("~")


def _as_saved_on_unix(content: bytes) -> bytes:
    """A byte order mark or a CR in its `#!` line would keep a script from starting."""
    text = content.removeprefix(b"\xef\xbb\xbf")
    return text.replace(b"\r\n", b"\n") if text.startswith(b"#!") else content


def _read_folder(folder: Path) -> dict[str, bytes]:
    """Links are left out, or a stranger's kit could bring a host file into the sandbox."""
    folder = folder.resolve()
    files = (file for name in FOLDERS for file in (folder / name).rglob("*"))
    return {
        str(path): _as_saved_on_unix(file.read_bytes())
        for file in files
        if file.is_file() and file.resolve() == file
        if _belongs(path := PurePosixPath(file.relative_to(folder)))
    }


def _read_git(folder: Path, revision: str | None) -> tuple[dict[str, bytes], str | None]:
    """With no revision: the folder as it is, and the commit that it has checked out, if any."""
    try:
        import git
    except ImportError as error:  # GitPython refuses to load without git
        if revision is None:
            return _read_folder(folder), None
        raise RunbookError("A kit's revision needs git: install it.") from error
    try:
        with git.Repo(folder, search_parent_directories=True) as repository:
            commit = repository.commit(revision or "HEAD")
            if revision is None:
                return _read_folder(folder), commit.hexsha
            inside = folder.relative_to(Path(repository.working_dir).resolve())
            tree = commit.tree / inside.as_posix() if inside.parts else commit.tree
            files = {
                str(path): _as_saved_on_unix(blob.data_stream.read())
                for blob in (tree.traverse() if isinstance(tree, git.Tree) else ())
                if isinstance(blob, git.Blob) and blob.mode != blob.link_mode
                if _belongs(path := PurePosixPath(blob.path).relative_to(inside))
            }
            return files, commit.hexsha
    except (git.GitError, git.BadName, git.BadObject, LookupError, ValueError) as error:
        if revision is None:
            return _read_folder(folder), None
        raise UsageError(f"Git has no revision {revision!r} of the kit at {folder}.") from error
