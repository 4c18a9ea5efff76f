"""LongMemEval-V2: its data, the methods, the reader and the judge, and its official files."""
