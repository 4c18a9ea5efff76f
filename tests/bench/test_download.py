import io
import tarfile

import pytest

from runbook.bench.download import unpack
from runbook.errors import RunbookError
from runbook.extras import optional
from tests.support.lme_data import archive


def link():
    member, packed = tarfile.TarInfo("a/0.png"), io.BytesIO()
    member.type, member.linkname = tarfile.SYMTYPE, "../../outside"
    with tarfile.open(fileobj=packed, mode="w:gz") as content:
        content.addfile(member)
    return packed.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        archive({"a/0.png": b"fine", "../outside": b"x"}),
        link(),
        archive({"a/0.png": bytes(range(256)) * 4000})[:-200],
        b"<html>Not found</html>",
    ],
    ids=["parent", "link", "cut", "html"],
)
def test_an_unsafe_or_damaged_archive_leaves_nothing(tmp_path, content):
    (tmp_path / "a.tar.gz").write_bytes(content)
    with pytest.raises(RunbookError, match="damaged or unsafe"):
        unpack(tmp_path / "a.tar.gz", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["a.tar.gz"]


def test_a_missing_extra_is_named():
    with pytest.raises(RunbookError, match=r"pip install '\.\[ray\]'"):
        optional("a_package_that_is_not_installed", "ray")
