"""`runbook mcp` in a process of its own, behind the SDK's client."""

import os
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support.cli import COMMAND


class Session:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def call(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def text(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, result
        return "\n".join(part.text for part in result.content if part.type == "text")

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}


@contextmanager
def connected(store, *options, cwd=None):
    server = StdioServerParameters(
        command=COMMAND[0],
        args=[*COMMAND[1:], "mcp", "--store", str(store), *options],
        env={"RUNBOOK_CONFIG": os.devnull},
        cwd=cwd,
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Session(portal, client)
