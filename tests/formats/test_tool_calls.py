import pytest

from runbook.formats.tool_calls import tool_state
from tests.support.logs import claude, claude_call, read

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** Delete File: b.py\n*** End Patch"
PATCHED = "a.py\n@@\n-x\n+y\nb.py (deleted)"
EDIT = {"old_string": "a\nb", "new_string": "a\nc"}


@pytest.mark.parametrize(
    ("name", "arguments", "action", "operation", "paths"),
    [
        ("Bash", {"command": 'echo "é"\nls', "timeout": 5}, 'echo "é"\nls', "run", None),
        ("shell", '{"command": ["bash", "-lc", "a | b"]}', "a | b", "run", None),
        ("shell", {"command": ["ls", "my files"]}, "ls 'my files'", "run", None),
        ("Edit", {"file_path": "a.py"} | EDIT, "a.py\n a\n-b\n+c", "edit", ["a.py"]),
        ("Edit", EDIT | {"replace_all": False}, " a\n-b\n+c", "edit", None),
        ("Edit", EDIT | {"replace_all": True}, " a\n-b\n+c\n(at every occurrence)", "edit", None),
        ("MultiEdit", {"path": "a.py", "edits": [EDIT]}, "a.py\n a\n-b\n+c", "edit", ["a.py"]),
        ("Write", {"file_path": "a.py", "content": "x\ny\n"}, "a.py\n+x\n+y", "edit", ["a.py"]),
        ("apply_patch", PATCH, PATCHED, "edit", ["a.py", "b.py"]),
        ("shell", {"command": ["apply_patch", PATCH]}, PATCHED, "edit", ["a.py", "b.py"]),
        ("file_editor", {"command": "view", "path": "a"}, "command: view\npath: a", "read", ["a"]),
        ("Grep", {"pattern": r"\d+"}, r"pattern: \d+", "search", None),
        ("book", {"to": "Zürich", "seats": [1]}, "to: Zürich\nseats: [1]", None, None),
        ("book", '{"to": "Zü', '{"to": "Zü', None, None),
    ],
)
def test_calls_read_well(name, arguments, action, operation, paths):
    state = tool_state(name, arguments, "output", True)
    assert (state.kind, state.tool, state.observation) == ("tool_result", name, "output")
    assert (state.action, state.error) == (action, True)
    assert (state.metadata.get("operation"), state.metadata.get("paths")) == (operation, paths)


SECRET = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7q7Zk29xLw04M"
KEY = "-----BEGIN PRIVATE" + f" KEY-----\n{SECRET}\n{SECRET}\n-----END PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    ("name", "arguments", "secret"),
    [
        ("Write", {"file_path": "key.pem", "content": KEY}, SECRET),
        ("Edit", {"file_path": "key.pem", "old_string": KEY, "new_string": ""}, SECRET),
        ("Write", {"file_path": ".env", "content": "DB_PASSWORD=sunflower\n"}, "sunflower"),
        (
            "Edit",
            {"path": ".env", "old_string": "PASSWORD=sunflower", "new_string": ""},
            "sunflower",
        ),
        ("login", {"user": "ann", "password": "correct horse 9"}, "horse"),
        ("login", {"user": "ann", "password": "sunflower"}, "sunflower"),
        ("fetch", {"headers": {"Authorization": f"Bearer {SECRET}"}}, SECRET),
        ("deploy", {"env": {"script": 'export API_TOKEN="q7Zk29xLw04M"\nrun'}}, "q7Zk29xLw04M"),
    ],
)
def test_shaping_hides_no_secret_from_masking(tmp_path, name, arguments, secret):
    assert secret in tool_state(name, arguments).action
    run = read(tmp_path, [claude("user", "Go"), claude_call("a", name, arguments)])
    assert secret not in run.states[1].action
