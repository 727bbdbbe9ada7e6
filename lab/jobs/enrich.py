"""Stages of 24, 3, 8 and 2 tasks that wait on a service, so that more slots than cores still work side by side.

With the argument "pause", the driver waits between the third stage and the last.
"""

import sys
import time
from collections.abc import Iterable

from pyspark import RDD, SparkContext


def step(rows: RDD, width: int, seconds: int) -> RDD:
    def wait(partition: Iterable[int]) -> Iterable[int]:
        time.sleep(seconds)
        return partition

    return rows.repartition(width).mapPartitions(wait)


spark = SparkContext.getOrCreate()
rows = step(step(step(spark.parallelize(range(10000), 4), 24, 6), 3, 24), 8, 9)
if "pause" in sys.argv:
    rows = spark.parallelize(rows.collect(), 4)
    time.sleep(150)
step(rows, 2, 18).count()
spark.stop()
