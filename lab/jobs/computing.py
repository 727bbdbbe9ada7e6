"""Jobs with a common fault in what they compute, and its usual fix."""

import re

from pyspark.sql import Window
from pyspark.sql import functions as F
from warehouse import OUT, WAREHOUSE, fixed, ordered_items, revenue, run, save, spark, table


def customer_facts() -> None:
    facts = ordered_items().groupBy("o_custkey").agg(revenue())
    if fixed:
        facts.persist()
    print(facts.where("revenue > 0").count())
    save(facts, "customer_facts")
    save(facts.where("revenue > 3000000"), "best_customers")
    facts.unpersist()


def priority_extracts() -> None:
    orders = spark.read.schema(table("orders").schema).json(f"{WAREHOUSE}/orders_json")
    orders = orders.select("o_orderpriority", "o_custkey", "o_totalprice")
    if fixed:
        orders.persist()
    for priority in "1234":
        chosen = orders.where(F.col("o_orderpriority").startswith(priority))
        save(chosen.groupBy("o_custkey").agg(F.sum("o_totalprice").alias("total")), f"priority/{priority}")
    orders.unpersist()


def clerk_words() -> None:
    lines = spark.sparkContext.textFile(f"{WAREHOUSE}/orders_csv")
    words = lines.map(lambda line: len(re.findall(r"[a-z]+", line)))
    if fixed:
        words.persist()
    print(words.count(), words.sum(), words.max())


def supplier_revenue() -> None:
    if not fixed:
        spark.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)
    joined = table("lineitem").join(table("supplier"), F.col("l_suppkey") == F.col("s_suppkey"))
    save(joined.groupBy("s_nationkey", "l_shipmode", "l_shipinstruct").agg(revenue()), "supplier_revenue")


def brand_revenue() -> None:
    """The small side is just too large for Spark to broadcast unasked."""
    parts = table("part").select("p_partkey", "p_name", "p_brand", "p_type")
    joined = table("lineitem").join(F.broadcast(parts) if fixed else parts, F.col("l_partkey") == F.col("p_partkey"))
    save(joined.groupBy("p_brand", "p_type", F.substring("p_name", 1, 2).alias("start")).agg(revenue()), "brands")


def order_keys() -> None:
    """Only the keys of orders are read, which makes a large table a small side."""
    orders = F.broadcast(table("orders")) if fixed else table("orders")
    joined = table("lineitem").join(orders, F.col("l_orderkey") == F.col("o_orderkey"))
    save(joined.groupBy("l_suppkey").agg(revenue()), "order_keys")


def fiscal_days() -> None:
    first = F.expr("date_add(date'1992-01-01', cast(id * 4 as int))").alias("first")
    days = spark.range(600).select(first, F.col("id").alias("period"))
    if fixed:
        on = F.floor(F.datediff("o_orderdate", F.lit("1992-01-01")) / 4) == F.col("period")
    else:
        on = F.col("o_orderdate").between(F.col("first"), F.date_add("first", 3))
    save(table("orders").join(days, on).groupBy("period").agg(F.sum("o_totalprice").alias("total")), "fiscal_days")


def shared_phones() -> None:
    customers, suppliers = table("customer"), table("supplier").where("s_suppkey % 8 = 0")
    same_phone, same_key = F.col("c_phone") == F.col("s_phone"), F.col("c_custkey") == F.col("s_suppkey")
    if fixed:
        pairs = customers.join(suppliers, same_phone).union(customers.join(suppliers, same_key & ~same_phone))
    else:
        pairs = customers.join(suppliers, same_phone | same_key)
    save(pairs.select("c_name", "s_name"), "shared_phones")


def nation_pairs() -> None:
    customers = table("customer").select("c_nationkey", "c_mktsegment")
    suppliers = table("supplier").select(F.col("s_nationkey").alias("c_nationkey"), "s_acctbal")
    if fixed:
        suppliers = suppliers.groupBy("c_nationkey").agg(F.sum("s_acctbal").alias("s_acctbal"))
    save(customers.join(suppliers, "c_nationkey").groupBy("c_mktsegment").agg(F.sum("s_acctbal")), "nation_pairs")


def clean_comments() -> None:
    clean = F.upper(F.trim("l_comment")) if fixed else F.udf(lambda text: text.strip().upper())("l_comment")
    save(table("lineitem").groupBy(F.substring(clean, 1, 2).alias("start")).count(), "comments")


def flag_orders() -> None:
    def clerk_number(clerk: str) -> int:
        return int(clerk.split("#")[1])

    number = F.split("o_clerk", "#")[1].cast("int") if fixed else F.udf(clerk_number, "int")("o_clerk")
    save(table("orders").withColumn("clerk", number), "flagged_orders")


def number_items() -> None:
    items = table("lineitem").select("l_orderkey", "l_linenumber", "l_shipdate", "l_comment")
    in_order = F.row_number().over(Window.orderBy("l_orderkey", "l_linenumber"))
    save(items.withColumn("row_id", F.monotonically_increasing_id() if fixed else in_order), "numbered")


def one_file() -> None:
    orders = table("orders").withColumn("digest", F.sha2(F.concat("o_comment", "o_clerk"), 512))
    rare = orders.where(F.col("digest").startswith("0"))
    (rare.repartition(1) if fixed else rare.coalesce(1)).write.mode("overwrite").csv(f"{OUT}/one_file")


def guest_sessions() -> None:
    """Four in five rows have no customer, so one window partition holds them all."""
    customer = F.when(F.col("l_orderkey") % 5 == 0, F.col("l_partkey")).alias("customer")
    items = table("lineitem").select("l_shipdate", "l_comment", "l_quantity", customer)
    previous = F.lag("l_shipdate").over(Window.partitionBy("customer").orderBy("l_shipdate"))
    known = items.where("customer is not null").withColumn("previous", previous)
    apart = known.unionByName(items.where("customer is null"), allowMissingColumns=True)
    save(apart if fixed else items.withColumn("previous", previous), "sessions")


def house_orders() -> None:
    """Seven rows in ten belong to one order. The fix is in the settings."""
    key = F.when(F.col("l_orderkey") % 10 < 7, 1).otherwise(F.col("l_orderkey")).alias("order_key")
    items = table("lineitem").select(key, "l_comment")
    joined = items.join(table("orders"), F.col("order_key") == F.col("o_orderkey"))
    save(joined.select("o_clerk", F.sha2(F.concat("l_comment", "o_clerk"), 256).substr(1, 4).alias("digest")), "house")


run(globals())
