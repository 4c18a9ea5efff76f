from tests.support.agents import bubblewrap, no_sandbox, scripted, store  # noqa: F401
from tests.support.sandboxes import backend  # noqa: F401
