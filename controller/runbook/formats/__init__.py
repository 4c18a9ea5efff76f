"""A module for each log format: file → trajectories. `detection` lists them."""
