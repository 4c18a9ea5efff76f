"""A local page for asking questions, and for reading trajectories and traces."""
