groups:
  - name: sparkledger
    rules:
      - alert: SparkledgerSourceNotCrawled
        expr: time() - sparkledger_crawl_last_success_timestamp_seconds > 6 * 3600
        annotations:
          summary: "{{ $labels.source }} has not been crawled for 6 hours. Run crawl --check before its logs are deleted."
      - alert: SparkledgerNotRunning
        expr: absent(sparkledger_crawl_last_success_timestamp_seconds)
        for: 3h
        annotations:
          summary: crawl does not run, or cannot read its configuration or open its database.
      - alert: SparkledgerLogsUnread
        expr: sparkledger_crawl_failed > 0
        for: 6h
        annotations:
          summary: "{{ $value }} applications on {{ $labels.source }} cannot be read, so their cost may be missing."
      - alert: SparkledgerGap
        expr: max_over_time(sparkledger_crawl_gap_seconds[1d]) > 0
        annotations:
          summary: "{{ $labels.source }} may have forgotten applications before they were crawled."
      # A History Server that has stopped scanning, or watches the wrong folder, still answers.
      - alert: SparkledgerNothingNew
        expr: max_over_time(sparkledger_crawl_read[1d]) == 0
        for: 2d
        annotations:
          summary: "{{ $labels.source }} has had no new application for days. Check that jobs still log to it."
