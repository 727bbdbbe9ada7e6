"""A driver that collects more rows than its heap holds."""

from common import session, wide_rows

spark = session()
print(len(wide_rows(spark, count=500_000, tasks=16).collect()))
spark.stop()
