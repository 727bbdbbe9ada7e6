"""Jobs without a planted fault: TPC-H's queries, and the table formats whose scans have plans of their own."""

from pathlib import Path

from pyspark.sql import functions as F
from warehouse import OUT, run, save, spark, table, views


def tpch() -> None:
    views()
    for number, query in enumerate(Path(__file__).with_name("tpch.sql").read_text().split(";\n")[:22], start=1):
        spark.sparkContext.setJobDescription(f"TPC-H query {number}")
        save(spark.sql(query), f"tpch/{number}")


def through(name: str, using: str) -> None:
    """Writes a partitioned table, and reads it with and without a filter on the partition column."""
    table("orders").where("o_orderkey % 4 = 0").withColumn("year", F.year("o_orderdate")).createTempView("source")
    spark.sql(f"drop table if exists {name}")
    spark.sql(f"create table {name} using {using} partitioned by (year) as select * from source")
    for number, condition in enumerate(["year = 1995", "o_clerk = 'Clerk#000000042'"]):
        save(spark.sql(f"select o_orderstatus, count(*) n from {name} where {condition} group by 1"), f"read/{number}")


def delta() -> None:
    through("delta_orders", "delta")


def iceberg() -> None:
    spark.conf.set("spark.sql.catalog.lake.warehouse", f"{OUT}/iceberg")
    through("lake.sales.iceberg_orders", "iceberg")


def hive() -> None:
    spark.conf.set("hive.exec.dynamic.partition.mode", "nonstrict")
    through("hive_orders", "hive")


run(globals())
