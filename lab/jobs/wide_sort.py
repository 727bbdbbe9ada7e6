"""Sorts wide rows, in as many partitions as the settings say."""

from common import session, wide_rows, write

spark = session()
write(wide_rows(spark, 1_200_000, tasks=8).repartition("id").sortWithinPartitions("text"))
spark.stop()
