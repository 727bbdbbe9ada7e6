"""The usual ways to write a Delta table. Spark logs each as a command, and its work as a query of its own."""

from pyspark.sql import functions as F
from warehouse import OUT, run, spark, table


def delta_writes() -> None:
    parts = table("part").where("p_partkey % 4 = 0")
    parts.write.format("delta").mode("overwrite").save(f"{OUT}/saved_parts")
    spark.sql("drop table if exists suppliers")
    suppliers = table("supplier")
    suppliers.where("s_suppkey % 2 = 0").write.format("delta").saveAsTable("suppliers")
    suppliers.where("s_suppkey % 2 = 1").write.insertInto("suppliers")
    suppliers.where("s_nationkey = 3").withColumn("s_acctbal", F.col("s_acctbal") * 0).createTempView("changes")
    spark.sql("merge into suppliers s using changes c on s.s_suppkey = c.s_suppkey when matched then update set *")


run(globals())
