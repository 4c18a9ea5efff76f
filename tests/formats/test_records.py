import bz2
import gzip
import json
import lzma

import pytest
import zstandard

from runbook.formats import records as module
from runbook.formats.records import Broken, records
from runbook.formats.streams import unpacked
from runbook.ingest import ingest
from tests.support.logs import LOGS, jsonl, new_scope, read, save, stored, web_run

ALL = LOGS | {"lme-v2": (lambda: [web_run("a")], "log.jsonl")}


def clean(log, name):
    values = log if name.endswith(".jsonl") else [log]
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def indented(log, name):
    values = log if name.endswith(".jsonl") else [log]
    return "".join(json.dumps(value, indent=2) + "\n" for value in values)


FORMS = {
    "bom": lambda *log: clean(*log).encode("utf-8-sig"),
    "utf-16": lambda *log: clean(*log).encode("utf-16"),
    "crlf": lambda *log: indented(*log).replace("\n", "\r\n").encode(),
    "crlf lines": lambda *log: clean(*log).replace("\n", "\r\n").encode(),
    "cr": lambda *log: clean(*log).replace("\n", "\r").encode(),
    "blank lines": lambda *log: b"\n" + clean(*log).replace("\n", "\n \n").encode(),
    "indented": lambda *log: indented(*log).encode(),
    "one list": lambda log, _: json.dumps(log, indent="\t").encode(),
    "no final newline": lambda *log: clean(*log).strip().encode(),
    "gzip": lambda *log: gzip.compress(clean(*log).encode()),
    "xz": lambda *log: lzma.compress(clean(*log).encode()),
    "bz2": lambda *log: bz2.compress(clean(*log).encode()),
    "zstd frames": lambda *log: b"".join(
        map(zstandard.compress, clean(*log).encode().splitlines(keepends=True))
    ),
}


@pytest.mark.parametrize("source", ALL)
def test_saved_forms_give_the_same_trajectory(tmp_path, source):
    make, name = ALL[source]
    expected = read(tmp_path / "clean", make(), name)
    for form, write in FORMS.items():
        assert read(tmp_path / form, write(make(), name), name) == expected, form


def test_a_list_is_read_across_the_edges_of_its_window(monkeypatch):
    monkeypatch.setattr(module, "BLOCK", 1)
    values = [{"text": 'é\\"😀' * n, "flags": [True, None, 1.5e10]} for n in range(40)]
    for options in ({"ensure_ascii": False}, {"indent": 1}):
        data = json.dumps(values, **options).encode()
        assert [record.value for record in records(*unpacked(iter([data])))] == values


def test_a_line_cut_anywhere_is_known_to_be_cut():
    value = {"text": 'é\\"😀', "flags": [True, None, -1.5e-10], "more": {}}
    for data in (json.dumps(value).encode(), json.dumps(value, ensure_ascii=False).encode()):
        for size in range(1, len(data)):
            (record,) = records(*unpacked(iter([data[:size]])))
            assert record.cut, data[:size]


def test_a_broken_item_of_a_list_costs_only_itself():
    text = json.dumps([{"n": 1}, {"n": 2}, {"n": 3}], indent=2).replace(": 2", ": two")
    first, broken, last = records(*unpacked(iter([text.encode()])))
    assert (first.value, last.value) == ({"n": 1}, {"n": 3})
    assert broken == Broken(6, "not valid JSON (expecting value)")


RUNS = jsonl([web_run("a"), web_run("b")])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (RUNS[:-9], ":2: the file is cut short"),
        (json.dumps([web_run("a"), web_run("b")]).encode()[:-9], ":1: the file is cut short"),
        (json.dumps([web_run("a")]).encode()[:-1], ":1: the file is cut short"),
        (b'ore"}\n' + RUNS, ":1: not valid JSON"),
        (RUNS + '{"id": "é"}\n'.encode("cp1252"), ":3: the text is not UTF-8"),
        (b'{"id": "c"}\n' + RUNS, ":1: Not an LME-V2 trajectory"),
        (RUNS + b"[" * 100_000 + b"\n", ":3: the JSON is nested too deeply"),
        (RUNS + b'{"id": "c",}', ":3: not valid JSON"),
    ],
    ids=range(8),
)
def test_damage_is_named_and_the_rest_is_stored(tmp_path, content, cause):
    scope = new_scope(tmp_path)
    (problem,) = ingest(scope, [save(tmp_path / "runs.jsonl", content)]).problems
    assert cause in problem
    assert "a" in stored(scope)


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, zstandard.compress])
def test_a_packed_file_that_is_cut_short_fails(tmp_path, pack):
    file = save(tmp_path / "in/log.jsonl.gz", pack(jsonl(LOGS["codex"][0]()))[:-9])
    (problem,) = ingest(new_scope(tmp_path), [file.parent]).problems
    assert "the packed data is damaged" in problem
