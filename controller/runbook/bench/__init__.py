"""One runner, a folder for each benchmark, and reports on any run."""
