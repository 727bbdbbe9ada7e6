"""Writes the tables that are derived from TPC-H's."""

from pyspark.sql import DataFrame, DataFrameWriter
from pyspark.sql import functions as F
from warehouse import WAREHOUSE, month, run, table


def write(frame: DataFrame, name: str) -> DataFrameWriter:
    return frame.write.mode("overwrite").option("path", f"{WAREHOUSE}/{name}")


def csv(frame: DataFrame, name: str) -> DataFrameWriter:
    return write(frame, name).format("csv").option("header", True)


def derived() -> None:
    items, orders = table("lineitem"), table("orders")
    by_month = items.withColumn("ship_month", month("l_shipdate")).repartition("ship_month")
    write(by_month, "lineitem_by_month").partitionBy("ship_month").save()
    by_year = items.withColumn("ship_year", F.year("l_shipdate")).repartition("ship_year", "l_shipmode")
    write(by_year, "lineitem_by_year").partitionBy("ship_year", "l_shipmode").save()
    write(orders, "orders_landing").option("maxRecordsPerFile", 600).save()
    for parts, suffix in ((1, ""), (6, "_parts")):
        csv(orders.repartition(parts), f"orders_export{suffix}").option("compression", "gzip").save()
    csv(orders, "orders_csv").save()
    write(orders, "orders_json").format("json").save()
    write(table("customer"), "customer_drops").format("json").option("maxRecordsPerFile", 40).save()
    write(table("customer"), "customer_json").format("json").save()
    write(table("supplier"), "supplier_landing").option("maxRecordsPerFile", 100).save()
    csv(table("supplier"), "supplier_csv").save()
    days = table("supplier").withColumn("region", F.col("s_nationkey") % 25).repartition("region")
    write(days, "supplier_by_region").partitionBy("region").save()
    url = f"jdbc:sqlite:{WAREHOUSE}/shop.db"
    orders.coalesce(1).write.option("driver", "org.sqlite.JDBC").jdbc(url, "orders", mode="overwrite")


run(globals())
