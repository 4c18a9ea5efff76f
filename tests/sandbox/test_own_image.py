"""What a project's sandbox has beyond a query's: its own image, and more writable folders."""

import io

import docker
import pytest

from runbook_sandbox import Limits, SandboxError
from runbook_sandbox.backends import image


def test_a_writable_folder_is_bounded_and_the_rest_stays_read_only(start):
    sandbox = start(writable=["/project"], limits=Limits(scratch=1 << 20))
    assert sandbox.run("ls -A /project; echo a >/project/a; cat /project/a").output == "a\n"
    assert "No space left" in sandbox.run("head -c 2M /dev/zero >/project/b").output
    for folder in ("/workspace", "/usr/bin", ""):
        assert sandbox.run(f"touch {folder}/file").exit_code == 1


def test_an_own_image_runs_as_nobody_though_its_first_python_is_too_old(start, backend):
    if backend != "docker":
        with pytest.raises(SandboxError, match="Only Docker"):
            start(image="any").wait_until_ready()
        return
    recipe = f"""FROM {image.tag(image.chosen_base(None))}
USER root
RUN mkdir /old /project && touch /project/hidden && ln -s /bin/false /old/python3
ENV PATH=/old:/usr/bin:/bin
"""
    client = docker.from_env()
    own, _ = client.images.build(fileobj=io.BytesIO(recipe.encode()), forcerm=True)
    sandbox = start(image=own.id, writable=["/project"])
    try:
        shown = sandbox.run("ls /old; ls -A /project; id -u; ls /sys/class/net").output
        assert shown == "python3\n65534\nlo\n"
        assert "Read-only" in sandbox.run("touch /old/file").output
    finally:
        sandbox.close(wait=True)
        client.images.remove(own.id, force=True)
        client.close()
