"""Tables, a page and comparisons, from the folder of any benchmark's run."""
