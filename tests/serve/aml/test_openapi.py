import os
import subprocess
import sys

from tests.support.aml import KEY, picture

HOOKS = f"""
import schemathesis
from hypothesis import strategies

schemathesis.openapi.format("image-data-uri", strategies.just({picture(side=4)!r}))
"""


def test_schemathesis_finds_no_fault(service, tmp_path):
    (tmp_path / "hooks.py").write_text(HOOKS)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service[0]}/openapi.json"]
    command += ["--checks", "all", "--header", f"Authorization: Bearer {KEY}", "--seed", "1"]
    command += ["--max-examples", os.environ.get("EXAMPLES", "20")]
    command += ["--suppress-health-check", "all"]
    environment = os.environ | {"SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert "Tested: 4" in done.stdout
