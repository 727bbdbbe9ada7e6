"""Jobs that hold caches, memory or executors that they do not need."""

import time

from pyspark import StorageLevel
from pyspark.sql import functions as F
from warehouse import fixed, ordered_items, revenue, run, save, table

# PySpark's own MEMORY_ONLY is serialised. This is the level that Scala and SQL give that name.
MEMORY_ONLY = StorageLevel(useDisk=False, useMemory=True, useOffHeap=False, deserialized=True)


def pricing_summary() -> None:
    items = table("lineitem") if fixed else table("lineitem").cache()
    save(items.groupBy("l_returnflag", "l_linestatus").agg(revenue(), F.avg("l_quantity").alias("quantity")), "pricing")


def counted_orders() -> None:
    orders = table("orders") if fixed else table("orders").cache()
    print(orders.count())
    save(orders.groupBy("o_orderstatus").agg(F.sum("o_totalprice").alias("total")), "counted")


def digest_checks() -> None:
    """The cache is about twice the storage pool of two small executors."""
    digests = table("orders").select("o_orderkey", *(F.sha2(c, 512).alias(c) for c in ("o_comment", "o_clerk")))
    digests.persist(StorageLevel.DISK_ONLY if fixed else MEMORY_ONLY)
    for start in "0123":
        print(digests.where(F.col("o_comment").startswith(start) & F.col("o_clerk").startswith(start)).count())


def segments_then_revenue() -> None:
    customers = table("customer").withColumn("digest", F.sha2("c_comment", 512)).cache()
    for column in ("c_mktsegment", "c_nationkey", "digest"):
        save(customers.groupBy(column).count(), f"segments/{column}")
    if fixed:
        customers.unpersist()
    priority_revenue()


def priority_revenue() -> None:
    save(ordered_items().groupBy("o_orderpriority").agg(revenue()), "priority_revenue")


def sort_items() -> None:
    items = table("lineitem").select("l_orderkey", "l_comment", "l_shipinstruct").where("l_orderkey % 2 = 0")
    save(items.repartition("l_orderkey").sortWithinPartitions("l_comment"), "sorted")


def flag_revenue() -> None:
    save(table("lineitem").groupBy("l_returnflag", "l_shipmode").agg(revenue()), "flag_revenue")


def wait_for_approval() -> None:
    """The driver waits for another system between two queries."""
    flag_revenue()
    time.sleep(150)
    flag_revenue()


run(globals())
