"""Two partners allow one connection each, so only two tasks ever run, however many executors there are."""

from common import session, slow_rows, write

spark = session()
for _ in ("orders", "returns", "invoices", "stock"):
    write(slow_rows(spark, tasks=2, seconds=15))
spark.stop()
