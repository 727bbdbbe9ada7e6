"""Scores each region's rows with that region's model, which a Python worker loads once and then keeps.

Two models fit beside the JVM and all three do not. So YARN kills an executor every few tasks, and its
replacement carries on. Argument: how many tasks.
"""

import sys
import time
from collections.abc import Iterator

from pyspark import SparkContext

MODEL_MIB = 280
REGIONS = 3
ROWS_PER_TASK = 30


def score(task: int, rows: Iterator[int]) -> Iterator[int]:
    from model_store import load_model

    model = load_model(region=task // 2 % REGIONS, mib=MODEL_MIB)
    for row in rows:
        time.sleep(0.1)
        yield model[row]


tasks = int(sys.argv[1])
context = SparkContext()
context.parallelize(range(tasks * ROWS_PER_TASK), tasks).mapPartitionsWithIndex(score).sum()
context.stop()
