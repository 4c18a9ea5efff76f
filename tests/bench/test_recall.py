import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from runbook.bench import recall
from runbook.bench.models import Meter
from tests.support.logs import web_run


def test_the_wait_for_other_queries_is_not_latency(tmp_path):
    wait = 0.5
    with (
        closing(recall.BenchMemory(tmp_path / "store", "a")) as memory,
        ThreadPoolExecutor() as pool,
    ):
        memory.insert(web_run("a"))
        memory.measure(Meter(), "cart", "fast")
        with recall._one_at_a_time:
            started, found = (
                time.perf_counter(),
                pool.submit(memory.measure, Meter(), "cart", "fast"),
            )
            time.sleep(wait)
            assert not found.done()
        assert 0 < found.result().seconds < time.perf_counter() - started - wait / 2
