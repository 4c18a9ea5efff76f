import json
from pathlib import Path

import pytest

from runbook import recalled
from runbook.recalled import AGENT_MARK, NOTICE, PLACEHOLDER, without_recalled
from tests.support.logs import claude, claude_call, claude_result, data_uri, read

REPLY = {"mode": "fast", "items": [{"value": "Old"}], "notice": NOTICE}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"built\n{NOTICE}\nOld", f"built\n{PLACEHOLDER}"),
        (f"     1\t{NOTICE}\n     2\tOld", PLACEHOLDER),
        (json.dumps(REPLY), PLACEHOLDER),
        ("built\n" + json.dumps(REPLY, indent=2), f"built\n{PLACEHOLDER}"),
        (json.dumps([{"type": "text", "text": f"{NOTICE}\nOld"}]), PLACEHOLDER),
        (f"See:\n```\n{NOTICE}\nOld\n```\nWhy?", f"See:\n```\n{PLACEHOLDER}\n```\nWhy?"),
    ],
)
def test_recalled_output_is_replaced(text, expected):
    assert without_recalled(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        Path(recalled.__file__).read_text(encoding="utf-8"),
        f'NOTICE = "{NOTICE}"\nMARK = "{AGENT_MARK}"',
        f"docs/usage.md:12:{NOTICE}\nworkflows/general.md:1:{AGENT_MARK}",
    ],
    ids=["this module", "constants", "search hits"],
)
def test_a_mention_is_kept(tmp_path, text):
    log = [claude("user", text), claude_call("a", "Read", {}), claude_result("a", text)]
    assert [state.observation for state in read(tmp_path, log).states] == [text.strip(), text]


@pytest.mark.parametrize(
    ("path", "text", "kept"),
    [
        ("shot.png", "A screenshot", 1),
        ("shot.png", f"{NOTICE}\nOld", 0),
        (f"store/images/ab/ab{'0' * 38}.png", "", 0),
    ],
    ids=["the user's", "beside recalled text", "opened from a store"],
)
def test_recalled_screenshots_are_left_out(tmp_path, path, text, kept):
    output = [{"type": "text", "text": text}, {"image_url": data_uri()}]
    log = [claude_call("a", "Read", {"file_path": path}), claude_result("a", output)]
    assert len(read(tmp_path, log).states[0].images) == kept
