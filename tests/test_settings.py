import re
from pathlib import Path

import pytest

from runbook import UsageError
from runbook.settings import Settings, config_path

CONFIG = '# Mine\nscope = "café"\nmax_turns = 3\n'


def test_a_flag_beats_a_variable_which_beats_the_file(monkeypatch):
    assert Settings.load().max_turns == 12
    config_path().write_text(CONFIG, encoding="utf-8")
    monkeypatch.setenv("RUNBOOK_MAX_TURNS", "")
    assert Settings.load().max_turns == 3
    monkeypatch.setenv("RUNBOOK_MAX_TURNS", "4")
    assert [Settings.load(max_turns=flag).max_turns for flag in (None, 5)] == [4, 5]


def test_only_a_named_model_leaves_fast_mode(monkeypatch):
    monkeypatch.setenv("RUNBOOK_API_KEY", "a-key")
    assert Settings.load().default_mode == "fast"
    assert Settings.load(model="any").default_mode == "agent"
    assert "a-key" not in repr(Settings.load())


@pytest.mark.parametrize(
    "saved",
    [CONFIG.encode("utf-8-sig"), CONFIG.replace("\n", "\r\n").encode(), CONFIG.strip().encode()],
    ids=["bom", "crlf", "no final newline"],
)
def test_the_file_as_people_save_it(saved):
    config_path().write_bytes(saved)
    assert (Settings.load().scope, Settings.load().max_turns) == ("café", 3)


def test_an_empty_store_is_not_the_working_directory(monkeypatch):
    monkeypatch.delenv("RUNBOOK_STORE")
    default = Settings.load().store
    config_path().write_text('store = ""')
    assert Settings.load().store == default


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (CONFIG.encode("utf-16"), "is not UTF-8"),
        (b"model = gpt", "line 1"),
        (b"model = " + b"[" * 100_000, "Cannot read"),
        (b"max-turns = 3", "does not exist: the nearest is `max_turns`"),
        (b"max_turns = 0", "`max_turns` in .* is wrong"),
        (b"max_seconds = inf", "finite"),
        (b'api_key = ["a-key"]', "`api_key` in .* is wrong"),
    ],
    ids=range(7),
)
def test_a_wrong_file_is_named_with_the_cause(saved, said):
    config_path().write_bytes(saved)
    with pytest.raises(UsageError, match=said) as raised:
        Settings.load()
    assert str(config_path()) in str(raised.value)
    assert "a-key" not in str(raised.value)


def test_a_named_file_must_exist_and_the_default_one_need_not(monkeypatch, tmp_path):
    monkeypatch.setenv("RUNBOOK_CONFIG", str(tmp_path / "mistyped.toml"))
    with pytest.raises(UsageError, match=r"mistyped\.toml, which does not exist"):
        Settings.load()
    monkeypatch.delenv("RUNBOOK_CONFIG")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert Settings.load().scope == "default"


def test_a_wrong_variable_is_named(monkeypatch):
    monkeypatch.setenv("RUNBOOK_MASK_SECRETS", "flase")
    with pytest.raises(UsageError, match="RUNBOOK_MASK_SECRETS"):
        Settings.load()


def test_a_reader_elsewhere_does_not_get_the_models_key():
    own = {"model": "big", "base_url": "http://one.example/v1", "api_key": "a-key"}
    assert Settings.load(**own, reader_model="small").reader_endpoint().api_key
    reader = Settings.load(**own, reader_base_url="http://two.example/v1").reader_endpoint()
    assert (reader.model, reader.api_key) == ("big", None)


def test_the_manual_has_every_setting():
    page = (Path(__file__).parents[1] / "docs/configuration.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `([a-z_]+)` \|", page, re.MULTILINE) == list(Settings.model_fields)
