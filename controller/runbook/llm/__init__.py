"""The model client: OpenAI's Responses API, or any chat-completions server."""

from runbook.llm.conversation import Conversation, ask
from runbook.llm.endpoint import Endpoint, ModelError
from runbook.llm.image import Image
from runbook.llm.messages import Part, Reply, Tool, ToolCall, Usage
from runbook.llm.probing import probe

__all__ = [
    "Conversation",
    "Endpoint",
    "Image",
    "ModelError",
    "Part",
    "Reply",
    "Tool",
    "ToolCall",
    "Usage",
    "ask",
    "probe",
]
