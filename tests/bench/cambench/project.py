"""A real task: `inflection` 0.4.0 mends the plural of "passerby" and more, and adds the tests.

Its image is laid out as SWE-bench's are, with the whole history, the fix included, in /testbed.
"""

import hashlib
import io
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import docker

from runbook_sandbox.folder import locked

RELEASES = {
    "0.3.1": "18ea7fb7a7d152853386523def08736aa8c32636b047ade55f7578c4edeb16ca",
    "0.4.0": "32a5c3341d9583ec319548b9015b7fbdf8c429cbcb575d326c33ae3a0e90d52c",
}
TOOLS = """FROM {base}
RUN echo 'Acquire::Retries "5";' > /etc/apt/apt.conf.d/retries && apt-get update
RUN apt-get install -y --no-install-recommends git python3-pytest python-is-python3
"""
FIXED = [
    "test_inflection.py::test_pluralize_singular[passerby-passersby]",
    "test_inflection.py::test_singularize_plural[passerby-passersby]",
]
KEPT = [
    "test_inflection.py::test_pluralize_singular[ox-oxen]",
    "test_inflection.py::test_dasherize[street_address-street-address]",
]


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True)
    assert not done.returncode, done.stderr
    return done.stdout.decode()


def commit(folder, message):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", message)
    return git(folder, "rev-parse", "HEAD").strip()


def _sdist(version, cache):
    archive = cache / f"inflection-{version}.tar.gz"
    if not archive.exists():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", cache]
        subprocess.run([*pip, "--no-binary", "inflection", f"inflection=={version}"], check=True)
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == RELEASES[version]
    return archive


def tools_image(client, base):
    """Kept for the next run, as the sandbox's own image is."""
    recipe = TOOLS.format(base=base).encode()
    tag = f"runbook-test-tools:{hashlib.sha256(recipe).hexdigest()[:12]}"
    if not client.images.list(tag):
        client.images.build(fileobj=io.BytesIO(recipe), tag=tag, forcerm=True)
    return tag


class Project:
    def __init__(self, folder: Path, cache: Path, base_image: str):
        self.client, self._images = docker.from_env(), []
        # Two of pytest's workers may need these at once.
        with locked(Path(__file__)):
            self.tools = tools_image(self.client, base_image)
            archives = {version: _sdist(version, cache) for version in RELEASES}
        self.repository = folder / "testbed"
        git(folder, "init", "--quiet", "testbed")
        (self.repository / ".gitignore").write_text("*.so\n")
        commits = []
        for version, file in archives.items():
            with tarfile.open(file) as archive:
                archive.extractall(folder, filter="data")
            for name in ("inflection.py", "test_inflection.py", "setup.py"):
                shutil.copy(folder / f"inflection-{version}" / name, self.repository)
            commits.append(commit(self.repository, f"Release {version}"))
            git(self.repository, "tag", version)
        self.base, self.later = commits
        self.patch = git(self.repository, "diff", *commits, "--", "inflection.py")
        self.test_patch = git(self.repository, "diff", *commits, "--", "test_inflection.py")
        git(self.repository, "checkout", "--quiet", self.base)
        (self.repository / "built.so").write_text("a build product\n")
        self.image = self.image_of(self.repository)

    def image_of(self, repository):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            archive.add(repository, "testbed")
        container = self.client.containers.create(self.tools, "true")
        try:
            container.put_archive("/", packed.getvalue())
            self._images.append(container.commit(changes="ENV PROJECT_SETTING=kept").id)
        finally:
            container.remove()
        return self._images[-1]

    def task(self, **changes):
        return {
            "instance_id": "jpvanhal__inflection-2",
            "repo": "jpvanhal/inflection",
            "base_commit": self.base,
            "problem_statement": "pluralize gives the wrong plural for a person who passes by.",
            "hints_text": "a hint from after the issue was filed",
            "patch": self.patch,
            "test_patch": self.test_patch,
            "FAIL_TO_PASS": json.dumps(FIXED),
            "PASS_TO_PASS": json.dumps(KEPT),
            "image": self.image,
            "clone_url": str(self.repository.with_name("nowhere")),
            "test_command": "python -m pytest -rA -k 'passerby or oxen or dasherize'",
        } | changes

    def close(self):
        for image in self._images:
            self.client.images.remove(image, force=True)
        self.client.close()
