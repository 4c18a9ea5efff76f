"""The kit: the workflows, helpers and manifest templates that an agent works with."""

import hashlib
import re
import traceback
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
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


@dataclass(frozen=True, order=True)
class Fault:
    path: str
    line: int
    """From 1, or 0 for the file as a whole."""
    problem: str

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.problem.rstrip('.')}."


class KitError(RunbookError):
    def __init__(self, origin: str, fault: Fault) -> None:
        super().__init__(f"The kit {origin} has a fault in {fault}")
        self.fault = fault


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

    def __post_init__(self) -> None:
        self.files = {path: _as_saved_on_unix(content) for path, content in self.files.items()}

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
                description = ((described and described[1]) or comment).strip()
                if description.split()[:1] != [name]:
                    description = f"{name}\n{description}".strip()
                found.append(Helper(name, description))
        return found

    def write(self, folder: Path) -> None:
        if taken := [name for name in FOLDERS if (folder / name).exists()]:
            raise RunbookError(f"{folder / taken[0]} already exists: name another folder.")
        for path, content in self.files.items():
            file = folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(0o777 if content.startswith(b"#!") else 0o666, exist_ok=False)
            file.write_bytes(content)

    def render(self, path: str, **context: Any) -> str:
        with self._naming_faults(path):
            return self._templates.get_template(path).render(context).strip()

    def compile(self, path: str) -> None:
        with self._naming_faults(path):
            self._templates.get_template(path)

    @contextmanager
    def _naming_faults(self, path: str) -> Iterator[None]:
        from jinja2 import TemplateNotFound

        try:
            yield
        except RunbookError:
            raise
        except Exception as error:  # a template is a program, and can raise anything
            # Jinja puts the templates' own lines into the traceback.
            frames = traceback.walk_tb(error.__traceback__)
            places = [(frame.f_code.co_filename, line) for frame, line in frames]
            path, line = [(path, 0), *(each for each in places if each[0] in self.files)][-1]
            is_missing = isinstance(error, TemplateNotFound)
            problem = f"there is no file {error}" if is_missing else str(error) or repr(error)
            raise KitError(self.origin, Fault(path, line, problem)) from error

    def _source(self, path: str) -> tuple[str, str, None] | None:
        try:
            return (self.files[path].decode(), path, None)
        except KeyError:
            return None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise KitError(self.origin, Fault(path, line, "save it as UTF-8")) from error

    @cached_property
    def _templates(self) -> "Environment":
        from jinja2 import FunctionLoader, StrictUndefined

        from runbook.templates import KitEnvironment

        return KitEnvironment(
            loader=FunctionLoader(self._source),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )


def _belongs(path: PurePosixPath) -> bool:
    is_litter = any(part.startswith(".") or part == "__pycache__" for part in path.parts)
    return path.parts[0] in FOLDERS and not is_litter and not path.name.endswith("~")


def _as_saved_on_unix(content: bytes) -> bytes:
    """A byte order mark or a CR would keep a script from starting, and change the kit's hash."""
    is_binary = b"\0" in content
    return content if is_binary else re.sub(rb"\r\n?", b"\n", content.removeprefix(BOM_UTF8))


def _read_folder(folder: Path) -> dict[str, bytes]:
    """Links are left out, or a stranger's kit could bring a host file into the sandbox."""
    folder = folder.resolve()
    files = (file for name in FOLDERS for file in (folder / name).rglob("*"))
    return {
        str(path): file.read_bytes()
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
                str(path): blob.data_stream.read()
                for blob in (tree.traverse() if isinstance(tree, git.Tree) else ())
                if isinstance(blob, git.Blob) and blob.mode != blob.link_mode
                if _belongs(path := PurePosixPath(blob.path).relative_to(inside))
            }
            return files, commit.hexsha
    except (git.GitError, git.BadName, git.BadObject, LookupError, ValueError) as error:
        if revision is None:
            return _read_folder(folder), None
        raise UsageError(f"Git has no revision {revision!r} of the kit at {folder}.") from error
