-- Tables are private to the store and may change; the views below them are
-- documented in docs/database.md. Times are milliseconds since 1970, or NULL.

-- An application spans its attempts and YARN's account of it, so that one index
-- finds all that touches a period.
CREATE TABLE application (
    id       INTEGER PRIMARY KEY,
    cluster  TEXT NOT NULL,
    app_id   TEXT NOT NULL,
    start_ms INTEGER NOT NULL,
    end_ms   INTEGER NOT NULL,
    UNIQUE (app_id, cluster)
) STRICT;
CREATE INDEX application_by_time ON application (start_ms, end_ms);

-- The runs of a recurring job share one row.
CREATE TABLE settings (
    id     INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    json   TEXT NOT NULL
) STRICT;

-- An attempt holds what pricing needs. A report reads every row of a quarter, so
-- the rest lives in the next two tables.
CREATE TABLE attempt (
    id               INTEGER PRIMARY KEY,
    application      INTEGER NOT NULL REFERENCES application,
    attempt          TEXT NOT NULL,
    name             TEXT NOT NULL,
    user             TEXT NOT NULL,
    spark_version    TEXT NOT NULL,
    start_ms         INTEGER NOT NULL,
    end_ms           INTEGER NOT NULL,
    complete         INTEGER NOT NULL,
    failed           INTEGER NOT NULL,
    origin           TEXT NOT NULL,
    gaps             TEXT NOT NULL, -- separated by commas
    settings         INTEGER NOT NULL REFERENCES settings,
    outline          TEXT NOT NULL, -- JSON: see outline.go
    log_core_seconds REAL NOT NULL, -- for the views alone; a report sizes anew
    log_mib_seconds  REAL NOT NULL,
    UNIQUE (application, attempt)
) STRICT;

CREATE TABLE executor_label (
    attempt INTEGER PRIMARY KEY REFERENCES attempt,
    json    TEXT NOT NULL -- see detail.go
) STRICT;

-- What only the rules need. Pruning deletes these rows.
CREATE TABLE detail (
    attempt   INTEGER PRIMARY KEY REFERENCES attempt,
    zstd_json BLOB NOT NULL -- see detail.go
) STRICT;

CREATE TABLE yarn_account (
    application           INTEGER PRIMARY KEY REFERENCES application,
    name                  TEXT NOT NULL,
    user                  TEXT NOT NULL,
    queue                 TEXT NOT NULL,
    type                  TEXT NOT NULL,
    tags                  TEXT NOT NULL, -- separated by commas, as YARN gives them
    final_status          TEXT NOT NULL,
    diagnostics           TEXT NOT NULL,
    start_ms              INTEGER,
    end_ms                INTEGER,
    finished              INTEGER NOT NULL,
    mib_seconds           INTEGER NOT NULL,
    vcore_seconds         INTEGER NOT NULL,
    preempted_mib_seconds INTEGER NOT NULL,
    preempted_containers  INTEGER NOT NULL,
    minimum_mib           INTEGER NOT NULL,
    step_mib              INTEGER NOT NULL,
    maximum_mib           INTEGER NOT NULL
) STRICT;

CREATE TABLE node_type (
    cluster TEXT NOT NULL,
    name    TEXT NOT NULL,
    cores   INTEGER NOT NULL,
    mib     INTEGER NOT NULL,
    count   INTEGER NOT NULL
) STRICT;

CREATE TABLE log_fetch (
    cluster      TEXT NOT NULL,
    source       TEXT NOT NULL,
    key          TEXT NOT NULL,
    fingerprint  TEXT NOT NULL,
    done         INTEGER NOT NULL,
    at_ms        INTEGER,
    tries        INTEGER NOT NULL,
    error        TEXT NOT NULL,
    app_start_ms INTEGER,
    PRIMARY KEY (cluster, source, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX log_fetch_failed ON log_fetch (cluster) WHERE error <> '';

CREATE TABLE crawl (
    id               INTEGER PRIMARY KEY,
    cluster          TEXT NOT NULL,
    source           TEXT NOT NULL,
    start_ms         INTEGER,
    end_ms           INTEGER,
    listed           INTEGER NOT NULL,
    read             INTEGER NOT NULL,
    failed           INTEGER NOT NULL,
    error            TEXT NOT NULL,
    oldest_listed_ms INTEGER,
    gap_start_ms     INTEGER,
    gap_end_ms       INTEGER
) STRICT;
CREATE INDEX crawl_by_source ON crawl (cluster, source);

CREATE TABLE sent_mail (
    period    TEXT NOT NULL,
    recipient TEXT NOT NULL COLLATE NOCASE,
    what      TEXT NOT NULL,
    PRIMARY KEY (period, recipient, what)
) STRICT, WITHOUT ROWID;

CREATE VIEW runs AS
SELECT a.cluster, a.app_id, t.attempt, t.name, t.user,
    coalesce(nullif(y.queue, ''), json_extract(s.json, '$."spark.yarn.queue"')) AS queue,
    t.spark_version,
    strftime('%Y-%m-%d %H:%M:%f', t.start_ms / 1000.0, 'unixepoch') AS started,
    strftime('%Y-%m-%d %H:%M:%f', t.end_ms / 1000.0, 'unixepoch') AS ended,
    (t.end_ms - t.start_ms) / 1000.0 AS seconds,
    t.complete, t.failed, t.origin, t.gaps,
    json_array_length(t.outline, '$.executors') AS executors,
    t.log_core_seconds, t.log_mib_seconds,
    s.json AS settings
FROM attempt t
JOIN application a ON a.id = t.application
JOIN settings s ON s.id = t.settings
LEFT JOIN yarn_account y ON y.application = a.id;

CREATE VIEW executors AS
SELECT cluster, app_id, attempt,
    json_extract(label, '$.id') AS executor_id,
    json_extract(label, '$.host') AS host,
    json_extract(label, '$.cores') AS cores,
    json_extract(label, '$.mib') AS mib,
    strftime('%Y-%m-%d %H:%M:%f', added_ms / 1000.0, 'unixepoch') AS added,
    strftime('%Y-%m-%d %H:%M:%f', removed_ms / 1000.0, 'unixepoch') AS removed,
    max(coalesce(removed_ms, end_ms) - added_ms, 0) / 1000.0 AS seconds,
    json_extract(label, '$.reasons[0]') AS reason
FROM (
    SELECT a.cluster, a.app_id, t.attempt, t.end_ms, e.value AS label,
        json_extract(e.value, '$.added') AS added_ms,
        json_extract(e.value, '$.removed') AS removed_ms
    FROM attempt t
    JOIN application a ON a.id = t.application
    JOIN executor_label l ON l.attempt = t.id
    JOIN json_each(l.json) e
);

CREATE VIEW yarn_applications AS
SELECT a.cluster, a.app_id, y.name, y.user, y.queue, y.type, y.tags, y.final_status,
    strftime('%Y-%m-%d %H:%M:%f', y.start_ms / 1000.0, 'unixepoch') AS started,
    strftime('%Y-%m-%d %H:%M:%f', y.end_ms / 1000.0, 'unixepoch') AS ended,
    y.finished, y.mib_seconds, y.vcore_seconds, y.preempted_mib_seconds, y.preempted_containers, y.diagnostics
FROM yarn_account y
JOIN application a ON a.id = y.application;

CREATE VIEW usage AS
SELECT a.cluster, a.app_id,
    coalesce(min(t.name), y.name) AS name,
    coalesce(min(t.user), y.user) AS user,
    coalesce(nullif(y.queue, ''), min(json_extract(s.json, '$."spark.yarn.queue"'))) AS queue,
    strftime('%Y-%m-%d %H:%M:%f', a.start_ms / 1000.0, 'unixepoch') AS started,
    strftime('%Y-%m-%d %H:%M:%f', a.end_ms / 1000.0, 'unixepoch') AS ended,
    count(t.id) AS attempts,
    coalesce(sum(t.log_core_seconds), y.vcore_seconds) / 3600.0 AS core_hours,
    coalesce(nullif(y.mib_seconds, 0), sum(t.log_mib_seconds)) / 1024.0 / 3600.0 AS gib_hours,
    CASE WHEN count(t.id) = 0 THEN 'YARN' WHEN y.mib_seconds > 0 THEN 'YARN and Spark' ELSE 'Spark' END AS source
FROM application a
LEFT JOIN attempt t ON t.application = a.id
LEFT JOIN settings s ON s.id = t.settings
LEFT JOIN yarn_account y ON y.application = a.id
GROUP BY a.id;
