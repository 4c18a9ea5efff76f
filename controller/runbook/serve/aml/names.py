"""The store's names for the contract's ids, which can be any string at all."""

import hashlib
import json

from runbook.store import Scope

LONGEST_NAME = 200
_HASHED = "~"
_SPELLING = "aml-session"


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:40]


def name_of(id: str) -> str:
    """The id itself where the store can hold it. No two ids share a name."""
    is_plain = len(id) <= LONGEST_NAME and id.strip() and id.isprintable()
    return id if is_plain and not id.startswith(_HASHED) else _HASHED + digest(id)


def keep_session_id(scope: Scope, session_id: str) -> None:
    name = name_of(session_id)
    if name != session_id:
        # As JSON text, which can hold a lone surrogate.
        scope.mark(_SPELLING, name, json.dumps(session_id), about=[name])


def session_id_of(scope: Scope, name: str) -> str:
    spelling = scope.marks(_SPELLING, name).get(name) if name.startswith(_HASHED) else None
    return str(json.loads(spelling)) if spelling else name
