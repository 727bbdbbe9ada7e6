"""Stages of 24, 3, 8 and 2 tasks that wait on a service, so that more slots than cores still work side by side."""

import time
from collections.abc import Iterable

from pyspark import RDD, SparkContext


def step(rows: RDD, width: int, seconds: int) -> RDD:
    def wait(partition: Iterable[int]) -> Iterable[int]:
        time.sleep(seconds)
        return partition

    return rows.repartition(width).mapPartitions(wait)


spark = SparkContext.getOrCreate()
step(step(step(step(spark.parallelize(range(10000), 4), 24, 3), 3, 12), 8, 4), 2, 9).count()
spark.stop()
