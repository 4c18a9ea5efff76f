"""How a task's tests are run, and how their log is read with the `swebench` package."""

import re
import shlex
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec

from runbook.bench.cambench.tasks import Task
from runbook.errors import RunbookError
from runbook.extras import optional

_DJANGO = "django/django"
# -rA is not in old pytest. The oldest lack -rp too, but end each -v line with the status.
_PYTEST = "python -m pytest -v -rpfExX --tb=short --color=no"
_RUNTESTS = "DJANGO_TEST_PROCESSES=1 python tests/runtests.py -v 2"
_UNITTEST = re.compile(r"(\w+) \(([\w.]+?)\.(\w+)(?:\.\1)?\)$")
_DOCSTRING = re.compile(r"(\w+ \([\w.]+\))\n(?!\w+ \([\w.]+\)).*? \.\.\. ")
# The tests come from the base and the test patch, whatever the solver made of those files.
_RESTORE = """
git read-tree HEAD
{apply}
changed() {{ git diff --cached --name-only --no-renames -z --diff-filter="$1" HEAD; }}
changed D | xargs -0 rm -f --
{{ changed d; printf '%s\\0' {files}; }} | git checkout-index --force --quiet -z --stdin
"""
TEST_PATCH = "/tmp/.tests.patch"


def harness(module: str) -> Any:
    return optional(f"swebench.harness.{module}", "swebench")


def spec_of(task: Task) -> Any:
    """`swebench`'s TestSpec. Its `eval_script` expects the test patch at TEST_PATCH."""
    parser = task.log_parser or ("parse_log_django" if _is_django(task) else "parse_log_pytest_v2")
    if parser not in harness("log_parsers").PARSER_REGISTRY:
        raise RunbookError(f"{task.instance_id} names {parser}, which swebench does not have.")
    if not task.must_pass:
        raise RunbookError(f"{task.instance_id} has no FAIL_TO_PASS tests.")
    filled = {"eval_script": task.eval_script or _script(task), "log_parser": parser}
    filled_lists = {"FAIL_TO_PASS": task.must_pass, "PASS_TO_PASS": task.must_keep}
    return harness("utils").make_test_spec(msgspec.structs.asdict(task) | filled | filled_lists)


def failing(task: Task, output: str, log: Path) -> tuple[list[str], list[str]]:
    """Those of FAIL_TO_PASS and of PASS_TO_PASS that did not pass. Saves the output as `log`."""
    grading, spec = harness("grading"), spec_of(task)
    log.parent.mkdir(parents=True, exist_ok=True)
    # unittest puts a docstring where the parser looks for the test's name.
    log.write_text(_DOCSTRING.sub(r"\1 ... ", output) if _is_django(task) else output)
    statuses, has_run = grading.get_logs_eval(spec, log)
    if not has_run:
        return task.must_pass, task.must_keep
    if _is_django(task):
        statuses = {_node_id(name): status for name, status in statuses.items()}
    if not (task.eval_script or task.test_command):
        statuses = _with_loose_names(statuses, task.must_pass + task.must_keep)
    expected = {"FAIL_TO_PASS": task.must_pass, "PASS_TO_PASS": task.must_keep}
    kind = grading.EvalType(task.eval_type)
    report = grading.get_eval_tests_report(statuses, expected, eval_type=kind)
    return report["FAIL_TO_PASS"]["failure"], report["PASS_TO_PASS"]["failure"]


def _is_django(task: Task) -> bool:
    """With SWE-ContextBench's names for its tests, which are pytest's."""
    return task.repo == _DJANGO and not (task.eval_script or task.test_command)


def _script(task: Task) -> str:
    constants = harness("constants")
    files = sorted(
        {test.split("::")[0] for test in task.must_pass + task.must_keep if "::" in test}
    )
    if task.test_command:
        command = task.test_command
    elif not files:
        raise RunbookError(f"{task.instance_id} needs a test_command or an eval_script.")
    elif _is_django(task):
        modules = [re.sub(r"^tests/|(/__init__)?\.py$", "", file) for file in files]
        command = f"{_RUNTESTS} {shlex.join(module.replace('/', '.') for module in modules)}"
    else:
        command = f"{_PYTEST} {shlex.join(files)}"
    apply = f"git apply --cached --whitespace=nowarn {TEST_PATCH} || exit"
    restore = _RESTORE.format(
        apply=apply if task.test_patch.strip() else "",
        files=shlex.join(file for file in files if f" b/{file}\n" not in task.patch) or ".git",
    )
    start, end = constants.START_TEST_OUTPUT, constants.END_TEST_OUTPUT
    return f"{restore}: '{start}'\nbash -c {shlex.quote(command)}\n: '{end}'\n"


def _node_id(name: str) -> str:
    if not (test := _UNITTEST.search(name)):
        return name
    return f"tests/{test[2].replace('.', '/')}.py::{test[3]}::{test[1]}"


def _with_loose_names(statuses: dict[str, str], expected: list[str]) -> dict[str, str]:
    """SWE-ContextBench often has a test's class wrong. Then all its file's namesakes must pass."""

    def loose(test: str) -> tuple[str, str, str]:
        path, _, parameters = test.partition("[")
        return path.split("::")[0], path.split("::")[-1], parameters

    namesakes = defaultdict(list)
    for test, status in statuses.items():
        namesakes[loose(test)].append(status)
    order = {"PASSED": 0, "XFAIL": 0, "SKIPPED": 1}
    worst = {
        test: max(found, key=lambda status: order.get(status, 2))
        for test in expected
        if (found := namesakes.get(loose(test)))
    }
    return worst | statuses
