"""Jobs that have a fault's pattern beside a heavy join, so that the usual fix saves next to nothing."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from warehouse import WAREHOUSE, fixed, ordered_items, revenue, run, save, spark, table


def by(column: str) -> DataFrame:
    return ordered_items().groupBy(column).agg(revenue())


def with_suppliers(suppliers: DataFrame, name: str) -> None:
    save(by("l_suppkey").join(suppliers, F.col("l_suppkey") == F.col("s_suppkey")).select("s_name", "revenue"), name)


def label_clerks() -> None:
    label = F.lower("o_clerk") if fixed else F.udf(lambda clerk: clerk.lower())("o_clerk")
    save(by("o_clerk").withColumn("label", label), "clerk_labels")


def landed_suppliers() -> None:
    with_suppliers(table("supplier" if fixed else "supplier_landing"), "landed_suppliers")


def typed_suppliers() -> None:
    reader = spark.read.schema(table("supplier").schema) if fixed else spark.read.option("inferSchema", True)
    with_suppliers(reader.csv(f"{WAREHOUSE}/supplier_csv", header=True), "typed_suppliers")


def regional_suppliers() -> None:
    wanted = F.col("region") if fixed else F.col("s_nationkey") % 25
    with_suppliers(table("supplier_by_region").where(wanted == 3), "regional_suppliers")


def cached_suppliers() -> None:
    with_suppliers(table("supplier") if fixed else table("supplier").cache(), "cached_suppliers")


def checked_suppliers() -> None:
    suppliers = table("supplier").dropDuplicates(["s_name"])
    if fixed:
        suppliers.persist()
    print(suppliers.count(), suppliers.where("s_acctbal < 0").count())
    with_suppliers(suppliers, "checked_suppliers")


def shuffled_suppliers() -> None:
    """With the clerk's name, orders is too large to broadcast, so only the small join has the pattern."""
    totals = ordered_items().groupBy("l_suppkey").agg(revenue(), F.max("o_clerk").alias("clerk"))
    suppliers = table("supplier") if fixed else table("supplier").hint("merge")
    save(totals.join(suppliers, F.col("l_suppkey") == F.col("s_suppkey")), "shuffled_suppliers")


def rank_clerks() -> None:
    rank = F.monotonically_increasing_id() if fixed else F.row_number().over(Window.orderBy("revenue"))
    save(by("o_clerk").withColumn("rank", rank), "clerk_ranks")


def band_clerks() -> None:
    bands = spark.range(20).select(F.col("id").alias("band"))
    within = (F.col("revenue") >= F.col("band") * 5e7) & (F.col("revenue") < (F.col("band") + 1) * 5e7)
    save(by("o_clerk").join(bands, F.floor(F.col("revenue") / 5e7) == F.col("band") if fixed else within), "bands")


def spread_clerks() -> None:
    save(by("o_clerk").repartition(1 if fixed else 120), "spread_clerks")


run(globals())
