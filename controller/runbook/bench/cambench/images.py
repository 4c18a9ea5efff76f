"""A task's Docker image: its name, its environment and the project's files in it."""

import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from runbook.bench.cambench import contextbench
from runbook.bench.cambench.tasks import Task
from runbook.errors import RunbookError
from runbook.extras import optional
from runbook_sandbox import SandboxError, docker_engine

_ENGINE_SECONDS = 1800
# SWE-bench's images activate this in root's .bashrc, and the sandbox is not root.
_CONDA = "/opt/miniconda3/envs/testbed/bin"
# Git would run what the rest, such as `config` and `hooks`, tells it to.
_HISTORY = {"HEAD", "objects", "packed-refs", "refs", "shallow"}


def name_of(task: Task) -> str:
    if task.image:
        return task.image
    if task.eval_script:
        specs = optional("swebench.image_builder.image_spec", "swebench")
        return str(specs.ImageSpec(task.instance_id, "published", "swebench").name)
    return contextbench.image_of(task.instance_id)


@contextmanager
def _engine(image: str) -> Iterator[Any]:
    try:
        with (
            docker_engine.connect(_ENGINE_SECONDS) as api,
            docker_engine.explained(f"use the image {image}"),
        ):
            yield api
    except SandboxError as error:
        raise RunbookError(str(error)) from error


def environment_of(image: str) -> dict[str, str]:
    """Pulls the image if the engine lacks it."""
    from docker.errors import NotFound

    with _engine(image) as api:
        try:
            about = api.inspect_image(image)
        except NotFound:
            docker_engine.pull(api, image, "linux/amd64")
            about = api.inspect_image(image)
    variables = dict(entry.partition("=")[::2] for entry in about["Config"].get("Env") or [])
    path = variables.get("PATH", "/usr/local/bin:/usr/bin:/bin")
    return variables | {"PATH": f"{_CONDA}:{path}", "HOME": "/tmp", "TMPDIR": "/tmp"}


def export(image: str, workdir: str, files: Path, history: Path) -> None:
    """Copies `workdir`, if the image has it, to `files`, and its git history to `history`."""
    from docker.errors import NotFound

    with _engine(image) as api, tempfile.TemporaryFile(dir=files.parent) as packed:
        container = api.create_container(image, entrypoint=["true"], network_disabled=True)
        try:
            packed.writelines(api.get_archive(container, workdir)[0])
        except NotFound:
            return
        finally:
            api.remove_container(container, v=True, force=True)
        packed.seek(0)
        with tarfile.open(fileobj=packed) as archive:
            for member in archive:
                parts = PurePosixPath(member.name).parts[1:]
                if parts[:1] == (".git",):
                    is_data = member.isfile() or member.isdir() or member.islnk()
                    if is_data and _HISTORY & set(parts[1:2]) and parts[2:3] != ("info",):
                        _extract(archive, member, history, 2)
                elif parts and not {".git", "__pycache__"} & {part.lower() for part in parts}:
                    _extract(archive, member, files, 1)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path, depth: int) -> None:
    """Without the first `depth` names of its path. Links that lead outside are left out."""
    name = "/".join(PurePosixPath(member.name).parts[depth:])
    if member.islnk():  # copied, since its first name may lie in a part that is left out
        member = archive.getmember(member.linkname)
    with suppress(tarfile.FilterError):
        archive.extract(member.replace(name=name, deep=False), folder, filter="data")
