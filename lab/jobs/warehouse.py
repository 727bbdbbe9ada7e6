"""What the jobs over TPC-H tables share. They compute rather than wait, so their cost follows their work.

Each file of jobs is run as: spark-submit FILE JOB [fixed]
"""

import sys
from collections.abc import Callable, Mapping

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

TABLES = ["lineitem", "orders", "customer", "part", "partsupp", "supplier", "nation", "region"]

spark = SparkSession.builder.getOrCreate()
fixed = sys.argv[2:] == ["fixed"]
WAREHOUSE = spark.conf.get("spark.lab.data") + "/warehouse"
OUT = spark.conf.get("spark.lab.data") + "/out"


def table(name: str) -> DataFrame:
    return spark.read.parquet(f"{WAREHOUSE}/{name}")


def save(frame: DataFrame, name: str, *by: str) -> None:
    frame.write.mode("overwrite").partitionBy(*by).parquet(f"{OUT}/{name}")


def views() -> None:
    for name in TABLES:
        table(name).createOrReplaceTempView(name)


def revenue() -> Column:
    return F.sum(F.col("l_extendedprice") * (1 - F.col("l_discount"))).alias("revenue")


def month(column: str) -> Column:
    return F.date_format(column, "yyyy-MM")


def ordered_items() -> DataFrame:
    """The heaviest ordinary join of the tables."""
    return table("lineitem").join(table("orders"), F.col("l_orderkey") == F.col("o_orderkey"))


def run(jobs: Mapping[str, Callable[[], None]]) -> None:
    jobs[sys.argv[1]]()
    spark.stop()
