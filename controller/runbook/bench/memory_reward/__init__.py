"""MemoryRewardBench: a model judges which of two records of a memory is the better."""
