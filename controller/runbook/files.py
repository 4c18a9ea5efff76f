"""Writing a file that others may be reading."""

import secrets
from contextlib import suppress
from pathlib import Path


def write_whole(path: Path, data: bytes) -> None:
    """Readers see all of the file or none. Any user may read it: the sandbox runs as another."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    try:
        partial.write_bytes(data)
        partial.chmod(0o644)
        partial.replace(path)
    except OSError:
        with suppress(OSError):
            partial.unlink()
        raise
