"""Joins orders to customers and enriches the result. Seven orders in ten belong to one customer."""

from common import session, write

ORDERS = 1_000_000
CUSTOMERS = 50_000

spark = session()
orders = spark.range(ORDERS, numPartitions=16).selectExpr(
    "id", f"if(id % 10 < 7, 0, pmod(hash(id), {CUSTOMERS})) as customer", "md5(string(id)) as reference"
)
customers = spark.range(CUSTOMERS, numPartitions=4).selectExpr("id as customer", "id % 7 as segment")
one_call_per_batch = "remote_call(segment, if(pmod(xxhash64(id), 500) = 0, 16, 0))"
write(orders.join(customers, "customer").where(one_call_per_batch))
spark.stop()
