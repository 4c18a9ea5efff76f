"""The modes that use a model, the agent's workspace, and the traces that queries leave."""
