"""Jobs with a common fault in how they read or write, and its usual fix."""

from pyspark.sql import functions as F
from warehouse import WAREHOUSE, fixed, month, revenue, run, save, spark, table


def order_totals() -> None:
    orders = table("orders" if fixed else "orders_landing")
    totals = orders.groupBy("o_orderpriority", F.year("o_orderdate").alias("year"))
    save(totals.agg(F.sum("o_totalprice").alias("total")), "order_totals")


def customer_balances() -> None:
    folder = "customer_json" if fixed else "customer_drops"
    customers = spark.read.schema(table("customer").schema).json(f"{WAREHOUSE}/{folder}")
    save(customers.groupBy("c_mktsegment").agg(F.avg("c_acctbal").alias("balance")), "balances")


def publish_orders() -> None:
    orders = table("orders").withColumn("order_month", month("o_orderdate"))
    save(orders.repartition("order_month") if fixed else orders.repartition(40), "orders", "order_month")


def publish_parts() -> None:
    save(table("partsupp").repartition(4 if fixed else 2000, "ps_partkey"), "parts")


def monthly_revenue() -> None:
    for wanted in ("1995-03", "1995-04", "1995-05", "1995-06"):
        items = table("lineitem_by_month").where((F.col("ship_month") if fixed else month("l_shipdate")) == wanted)
        save(items.groupBy("l_shipmode", "l_returnflag").agg(revenue()), f"revenue/{wanted}")


def late_comments() -> None:
    items = table("lineitem_by_year").where(F.col("l_shipdate").cast("string").startswith("1997-02"))
    if fixed:
        items = items.where("ship_year = 1997")
    save(items.where("l_receiptdate > l_commitdate"), "late_comments")


def load_csv() -> None:
    reader = spark.read.schema(table("orders").schema) if fixed else spark.read.option("inferSchema", True)
    orders = reader.csv(f"{WAREHOUSE}/orders_csv", header=True)
    save(orders.groupBy("o_clerk").agg(F.sum("o_totalprice").alias("total")), "clerk_totals")


def load_json() -> None:
    reader = spark.read.schema(table("orders").schema) if fixed else spark.read
    save(reader.json(f"{WAREHOUSE}/orders_json").groupBy("o_orderstatus").count(), "status_counts")


def load_export() -> None:
    path = f"{WAREHOUSE}/orders_export{'_parts' * fixed}"
    orders = spark.read.schema(table("orders").schema).csv(path, header=True)
    save(orders.withColumn("digest", F.sha2("o_comment", 256)), "loaded")


def copy_shop() -> None:
    options = {"url": f"jdbc:sqlite:{WAREHOUSE}/shop.db", "driver": "org.sqlite.JDBC", "dbtable": "orders"}
    if fixed:
        options |= {"partitionColumn": "o_orderkey", "lowerBound": "1", "upperBound": "12000000", "numPartitions": "4"}
    orders = spark.read.format("jdbc").options(**options).load().select("o_orderkey", "o_clerk", "o_comment")
    save(orders.withColumn("digest", F.sha2("o_comment", 512)), "shop_orders")


run(globals())
