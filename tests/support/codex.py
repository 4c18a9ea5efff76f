"""The real Codex on the host, with a home of its own and a scripted endpoint."""

import json
import os
import subprocess

import pytest

_CONFIG = """
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, code_mode = {code_mode} }}
model_providers.scripted = {{ name = "scripted", base_url = "{url}", wire_api = "responses" }}
"""


class Codex:
    """It works in `work`, and writes its rollouts to `sessions`."""

    def __init__(self, folder, model, *, code_mode=False):
        self._binary = pytest.importorskip("codex_cli_bin").bundled_codex_path()
        home, self.work = folder / "codex", folder / "work"
        self.sessions = home / "sessions"
        self._env = {"CODEX_HOME": str(home), "HOME": str(folder), "PATH": os.environ["PATH"]}
        home.mkdir()
        self.work.mkdir()
        config = _CONFIG.format(url=model.base_url, code_mode=json.dumps(code_mode))
        (home / "config.toml").write_text(config)

    def run(self, *arguments):
        done = subprocess.run(
            [self._binary, *arguments],
            env=self._env,
            cwd=self.work,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr

    def exec(self, prompt, *options):
        self.run("exec", "--skip-git-repo-check", *options, prompt)
