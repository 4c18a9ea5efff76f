"""Runs the real command in a process of its own."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "runbook"]


def runbook(*arguments, status=0, stdin=None):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, text=True, timeout=300
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def runbook_json(*arguments, **options):
    return json.loads(runbook(*arguments, "--json", **options).stdout)
