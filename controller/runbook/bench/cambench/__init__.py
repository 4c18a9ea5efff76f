"""A local runner of CAMBench's protocol: coding tasks, with history behind Add and Search."""
