import pytest

from runbook import RunbookError
from runbook.bench.ama.reading import PROMPTS
from runbook.bench.prompts import load_prompts


def test_prompts_as_other_systems_save_them(tmp_path):
    text = (PROMPTS / "reader.md").read_bytes()
    (tmp_path / "reader.md").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    (tmp_path / "._reader.md").write_bytes(b"\0\5\x16\7")
    assert load_prompts(PROMPTS, tmp_path).hash == load_prompts(PROMPTS).hash
    (tmp_path / "Judge.MD").write_text("Mine.")
    assert load_prompts(PROMPTS, tmp_path).render("judge.md") == "Mine."


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("reader.txt", b"Hi", "must be a folder with some of judge.md, reader.md"),
        ("raeder.md", b"Hi", "raeder.md replaces no prompt"),
        ("reader.md", b"\r\n", "reader.md is empty"),
        ("reader.md", b"Hi\n{% if %}", "reader.md:2"),
        ("reader.md", "Hi".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_faulty_prompt_is_refused_before_the_run(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RunbookError, match=cause):
        load_prompts(PROMPTS, tmp_path)
