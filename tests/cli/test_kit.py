import os

from runbook.kit import Kit
from tests.support.agents import bubblewrap, no_sandbox  # noqa: F401
from tests.support.cli import runbook
from tests.support.sandboxes import backend  # noqa: F401

# ruff: noqa: F811


def test_init_copies_the_kit_and_overwrites_nothing(tmp_path):
    runbook("kit", "init", tmp_path)
    assert Kit.load(str(tmp_path)).files == Kit.load().files
    assert os.access(tmp_path / "helpers/search", os.X_OK)
    assert not os.access(tmp_path / "workflows/general.md", os.X_OK)

    (tmp_path / "workflows/general.md").write_text("Mine.")
    assert "already exists" in runbook("kit", "init", tmp_path, status=1).stderr
    assert (tmp_path / "workflows/general.md").read_text() == "Mine."


def test_a_sound_kit_has_no_faults(tmp_path, backend):
    Kit.load().write(tmp_path)
    (tmp_path / "helpers/fussy").write_text("#!/bin/sh\necho 'usage: fussy ID'; exit 2\n")
    assert runbook("kit", "check", tmp_path, "--sandbox", backend).stdout.startswith("No faults")


def test_every_fault_is_named_by_file_and_line(tmp_path, bubblewrap):
    python = b"#!/usr/bin/env python3\n"
    faults = {
        "helpers/bare:1": b"echo no first line\n",
        "helpers/crash:3": python + b"import sys\nsys.nothing\n",
        "helpers/late:3": b"#!/bin/bash\nexit\nfi\n",
        "helpers/lost:1": b"#!/usr/bin/env no-such-language\n",
        "helpers/timeline:3": python + b"import sys\nassert '--help' in sys.argv\n",
        "helpers/typo:2": b"#!/bin/sh\nno-such-program\necho done\n",
        "manifests/files.md:3": b"\n{% for f in haystack.files %}\n{{ f.nmae }}{% endfor %}",
        "manifests/pages.md:2": b"{% for p in haystack.pages %}\n{{ p.nmae }}{% endfor %}",
        "workflows/latin.md:2": b"one\ncaf\xe9",
        "workflows/open.md:3": b"\n\n{% if %}",
        "workflows/prompts/first-message.md:1": b"{{ qestion }}",
        "workflows/prompts/instructions.md:2": b"{% if agent == 'quick' %}\n{{ 1 / 0 }}{% endif %}",
    }
    Kit.load().write(tmp_path)
    for place, content in faults.items():
        (tmp_path / place.partition(":")[0]).write_bytes(content)
    (tmp_path / "workflows/prompts/reader.md").unlink()

    *lines, summary = runbook("kit", "check", tmp_path, status=1).stdout.splitlines()
    found = dict(line.split(": ", 1) for line in lines)
    assert sorted(found) == [*faults, "workflows/prompts/reader.md"]
    assert summary.startswith("13 faults")
    assert "has no attribute 'nothing'" in found["helpers/crash:3"]
    assert "'qestion' is undefined" in found["workflows/prompts/first-message.md:1"]


def test_without_a_sandbox_only_the_templates_are_checked(tmp_path, no_sandbox):
    Kit.load().write(tmp_path)
    (tmp_path / "workflows/new.md").write_text("{{ nothing }}")
    done = runbook("kit", "check", tmp_path, status=1)
    assert done.stdout.startswith("workflows/new.md:1: ")
    assert "No sandbox is available" in done.stderr
