"""Runs enough empty tasks to fill several parts of a rolling event log."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("many_tasks").getOrCreate()
spark.range(0, 800, 1, 800).count()
spark.stop()
