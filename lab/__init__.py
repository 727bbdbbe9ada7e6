"""Real Spark, History Server and YARN on loopback, and the jobs run on them. See docs/lab.md."""
