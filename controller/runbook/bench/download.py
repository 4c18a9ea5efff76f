"""Data sets from the Hugging Face hub, pinned, checked and kept for the next run."""

import hashlib
import shutil
import tarfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import platformdirs

from runbook.errors import RunbookError
from runbook.extras import optional


def cache_folder() -> Path:
    return platformdirs.user_cache_path("runbook") / "bench"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def download(
    repository: str, revision: str, patterns: Sequence[str], hashes: Mapping[str, str] = {}
) -> Path:
    """The folder with the files that match. Once they are there, the hub is not asked again."""
    folder = cache_folder() / f"{repository}@{revision}".replace("/", "--")
    asked = hashlib.sha256(repr((list(patterns), dict(hashes))).encode()).hexdigest()[:12]
    complete = folder / f".complete-{asked}"
    if complete.exists():
        return folder
    hub = optional("huggingface_hub")
    try:
        # Alone, `snapshot_download` would return a half-filled folder while the hub is away.
        commit = hub.dataset_info(repository, revision=revision).sha
        hub.snapshot_download(
            repository,
            repo_type="dataset",
            revision=commit,
            local_dir=folder,
            allow_patterns=list(patterns),
        )
    except Exception as error:  # the client passes on those of its HTTP library
        cause = (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")
        raise RunbookError(
            f"Cannot download {repository} ({cause}): try again, or name a copy with --data."
        ) from error
    for name, expected in hashes.items():
        file = folder / name
        if not file.is_file() or sha256(file) != expected:
            file.unlink(missing_ok=True)
            raise RunbookError(
                f"{name} of {repository} is not the published file (its SHA-256 differs): "
                "run the command again to download it anew."
            )
    complete.touch()
    return folder


def unpack(archive: Path, folder: Path) -> None:
    """Only plain files and folders, only inside `folder`, which appears once it is whole."""
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)

    def plain(member: tarfile.TarInfo, target: str) -> tarfile.TarInfo | None:
        if not (member.isfile() or member.isdir()):
            raise tarfile.FilterError(f"{member.name!r} is a link or a device")
        return tarfile.data_filter(member, target)

    try:
        with tarfile.open(archive) as content:
            content.extractall(partial, filter=plain)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        shutil.rmtree(partial)
        cause = str(error).splitlines()[0].rstrip(":")
        raise RunbookError(f"{archive} is damaged or unsafe: {cause}.") from error
    partial.rename(folder)
