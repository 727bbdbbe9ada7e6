"""What the jobs share. Their work mostly waits, so that timings hold steady on a small, busy machine."""

from pyspark.sql import DataFrame, SparkSession

FUNCTIONS = {"remote_call": "RemoteCall", "native_index": "NativeIndex", "lookup_table": "LookupTable"}
ROWS_PER_SECOND = 10


def session() -> SparkSession:
    """A session with the SQL functions of Functions.java."""
    spark = SparkSession.builder.getOrCreate()
    for name, java_class in FUNCTIONS.items():
        spark.udf.registerJavaFunction(name, f"Functions${java_class}", "boolean")
    return spark


def slow_rows(spark: SparkSession, tasks: int, seconds: int) -> DataFrame:
    """Rows in even tasks, each of which takes this many seconds."""
    rows = spark.range(tasks * seconds * ROWS_PER_SECOND, numPartitions=tasks)
    return rows.where(f"remote_call(id, {1000 // ROWS_PER_SECOND})")


def wide_rows(spark: SparkSession, count: int, tasks: int) -> DataFrame:
    """Rows of about 1 KiB that compress to about a quarter."""
    text = "repeat(concat(sha2(string(id), 512), sha2(string(-id), 512)), 4) as text"
    return spark.range(count, numPartitions=tasks).selectExpr("id", text)


def write(rows: DataFrame) -> None:
    """Computes every row and keeps none."""
    rows.write.format("noop").mode("overwrite").save()
