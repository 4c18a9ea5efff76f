import git
import pytest

from runbook import RunbookError, UsageError
from runbook.kit import Kit
from tests.support.agents import QUESTION, bubblewrap, scripted, store, trace_of  # noqa: F401
from tests.support.scripted_agent import in_order, shell, submit

GENERAL = "workflows/general.md"
AUTHOR = git.Actor("test", "test@example.com")

# ruff: noqa: F811


@pytest.fixture
def folder(tmp_path):
    Kit.load().write(tmp_path / "kit")
    return tmp_path / "kit"


def commit(root):
    with git.Repo.init(root) as repository:
        repository.git.add(".")
        return repository.index.commit("Edit", author=AUTHOR, committer=AUTHOR).hexsha


def test_a_copy_has_the_hash_of_the_default_kit_until_it_is_edited(folder):
    (folder / "README.md").write_text("not part of a kit")
    (folder / "helpers/search~").write_text("an editor's backup")
    (folder / "workflows/.DS_Store").write_bytes(b"\xff")
    assert Kit.load(str(folder)).hash == Kit.load().hash
    (folder / GENERAL).write_text("Edited.")
    assert Kit.load(str(folder)).hash != Kit.load().hash


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_a_kit_saved_with_other_line_ends_is_the_same_kit(folder, line_end):
    for path, content in Kit.load().files.items():
        (folder / path).write_bytes(b"\xef\xbb\xbf" + content.replace(b"\n", line_end))
    (folder / "helpers/_compiled").write_bytes(b"\x7fELF\0\r\n")
    assert Kit.load(str(folder)).files == Kit.load().files | {"helpers/_compiled": b"\x7fELF\0\r\n"}


@pytest.mark.parametrize("is_subfolder", [False, True])
def test_a_revision_is_read_from_git_and_named_in_the_trace(scripted, folder, is_subfolder):
    root = folder.parent if is_subfolder else folder
    (folder / GENERAL).write_text("The first wording.")
    first, first_hash = commit(root), Kit.load(str(folder)).hash
    (folder / GENERAL).write_text("The second wording.")
    second = commit(root)
    (folder / GENERAL).write_text("The third wording.")

    for revision, wording, sha in [("@HEAD~1", "first", first), ("", "third", second)]:
        memory, model = scripted(in_order(submit()), kit=f"{folder}{revision}")
        memory.query(QUESTION, mode="quick")
        setup = trace_of(memory).setup
        assert f"The {wording} wording." in model.requests[0].system
        assert (setup["kit"], setup["kit_commit"]) == (f"{folder}{revision}", sha)
        assert (setup["kit_hash"] == first_hash) == (sha == first)


def test_a_kit_that_is_not_there_is_a_usage_error(folder, tmp_path):
    for source in (tmp_path / "absent", tmp_path, f"{folder}@HEAD"):
        with pytest.raises(UsageError):
            Kit.load(str(source))
    commit(folder)
    with pytest.raises(UsageError, match="no revision 'v9'"):
        Kit.load(f"{folder}@v9")


def test_a_folder_may_have_an_at_sign_in_its_name(folder):
    named = folder.rename(folder.with_name("me@work"))
    sha = commit(named)
    assert Kit.load(str(named)).commit == Kit.load(f"{named}@{sha[:8]}").commit == sha


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_a_new_helper_is_in_the_instructions_and_runs(scripted, bubblewrap, folder, start):
    script = b"#!/bin/bash\n# Counts the runs.\nls /workspace/trajectories | wc -l\n"
    (folder / "helpers/tally").write_bytes(
        start + script.replace(b"\n", b"\r\n" if start else b"\n")
    )
    memory, model = scripted(in_order(shell("tally"), submit()), kit=str(folder))
    memory.query(QUESTION)
    assert "tally\nCounts the runs." in model.requests[0].system
    assert model.requests[1].results == ["12"]


def test_a_link_brings_no_host_file_into_a_kit(folder, tmp_path):
    (tmp_path / "canary.md").write_text("a host file")
    (folder / "workflows/linked.md").symlink_to(tmp_path / "canary.md")
    commit(folder)
    assert Kit.load(str(folder)).hash == Kit.load(f"{folder}@HEAD").hash == Kit.load().hash


@pytest.mark.parametrize(
    "template",
    [
        "{{ question.__class__.__mro__ }}",
        "{{ cycler.__init__.__globals__.os.mkdir('MARK') }}",
        "{{ '{0.__init__.__globals__}'.format(cycler) }}",
        "{{ (question | attr('__class__')).__subclasses__() }}",
        "{{ helpers.clear() }}",
        "{{ haystack._haystack.ids }}",
        "{% include 'CANARY' %}",
        "{% include '../canary.md' %}",
    ],
)
def test_a_template_stays_in_jinjas_sandbox(scripted, bubblewrap, folder, tmp_path, template):
    (tmp_path / "canary.md").write_text("a host file")
    template = template.replace("MARK", f"{tmp_path}/mark")
    template = template.replace("CANARY", f"{tmp_path}/canary.md")
    (folder / "manifests/new.md").write_text(f"# New\n{template}")
    memory, model = scripted(in_order(shell("cat manifests/new.md"), submit()), kit=str(folder))
    memory.query(QUESTION, mode="quick")  # which renders no manifest
    with pytest.raises(RunbookError, match=r"manifests/new.md:2: .*(unsafe|there is no file)"):
        memory.query(QUESTION)
    assert not (tmp_path / "mark").exists()
    assert not model.requests[-1].results


def test_a_question_is_never_taken_for_a_template(scripted):
    memory, model = scripted(in_order(submit()))
    memory.query("Is {{ 6 * 7 }} a {% ticket %}?", mode="quick")
    assert "Is {{ 6 * 7 }} a {% ticket %}?" in model.requests[0].user_text
