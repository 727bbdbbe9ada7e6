-- The tables of runs are made anew. Once all scripts have run, legacy.go saves
-- the old rows into them, and drops the old tables.
DROP VIEW runs;
DROP VIEW executors;
DROP VIEW yarn_applications;
DROP VIEW usage;
DROP INDEX application_by_time;
ALTER TABLE application RENAME TO legacy_application;
ALTER TABLE attempt RENAME TO legacy_attempt;
ALTER TABLE executor_label RENAME TO legacy_executor_label;
ALTER TABLE detail RENAME TO legacy_detail;
ALTER TABLE yarn_account RENAME TO legacy_yarn_account;

ALTER TABLE log_fetch ADD COLUMN decoder INTEGER NOT NULL DEFAULT 1;
ALTER TABLE log_fetch ADD COLUMN app_id TEXT NOT NULL DEFAULT '';
ALTER TABLE log_fetch ADD COLUMN attempt TEXT NOT NULL DEFAULT '';
ALTER TABLE log_fetch ADD COLUMN unread_start_ms INTEGER;
ALTER TABLE log_fetch ADD COLUMN unread_end_ms INTEGER;
DROP INDEX log_fetch_failed;
CREATE INDEX log_fetch_unread ON log_fetch (cluster) WHERE error <> '' OR unread_end_ms IS NOT NULL;

-- An application spans its attempts and YARN's account of it, so that one index
-- finds all that touches a period. Several may share an id: see identity.go.
CREATE TABLE application (
    id           INTEGER PRIMARY KEY,
    cluster      TEXT NOT NULL,
    app_id       TEXT NOT NULL,
    start_ms     INTEGER NOT NULL DEFAULT 0,
    end_ms       INTEGER NOT NULL DEFAULT 0,
    -- These are for the views alone; a report meters anew.
    status       TEXT NOT NULL DEFAULT '',
    by_yarn      INTEGER NOT NULL DEFAULT 0,
    core_seconds REAL NOT NULL DEFAULT 0,
    mib_seconds  REAL NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX application_by_id ON application (app_id);
CREATE INDEX application_by_time ON application (start_ms, end_ms);

-- An attempt holds what pricing needs. A report reads every row of a quarter, so
-- the rest lives in the tables that follow.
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
    decoder          INTEGER NOT NULL,
    pruned           INTEGER NOT NULL,
    gaps             TEXT NOT NULL, -- separated by commas
    settings         INTEGER NOT NULL REFERENCES settings,
    labels           TEXT NOT NULL, -- a JSON object, or empty
    read_ms          INTEGER,       -- when any source last gave it
    -- These four are for the views alone.
    executors        INTEGER NOT NULL,
    status           TEXT NOT NULL DEFAULT '',
    log_core_seconds REAL NOT NULL DEFAULT 0,
    log_mib_seconds  REAL NOT NULL DEFAULT 0,
    outline          TEXT NOT NULL, -- JSON: see outline.go
    UNIQUE (application, attempt)
) STRICT;
CREATE INDEX attempt_by_name ON attempt (name, application, settings, labels);

CREATE TABLE executor_info (
    attempt INTEGER PRIMARY KEY REFERENCES attempt,
    json    TEXT NOT NULL -- see executors.go
) STRICT;

-- What only the rules need. Pruning deletes these rows.
CREATE TABLE detail (
    attempt   INTEGER PRIMARY KEY REFERENCES attempt,
    zstd_json BLOB NOT NULL -- see detail.go
) STRICT;

CREATE TABLE query_total (
    attempt    INTEGER NOT NULL REFERENCES attempt,
    position   INTEGER NOT NULL,
    shape      TEXT NOT NULL,
    label      TEXT NOT NULL,
    executions INTEGER NOT NULL,
    time_ms    INTEGER NOT NULL,
    task_ms    INTEGER NOT NULL,
    share      REAL NOT NULL,
    PRIMARY KEY (attempt, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE table_use (
    attempt   INTEGER NOT NULL,
    total     INTEGER NOT NULL,
    position  INTEGER NOT NULL,
    name      TEXT NOT NULL,
    path      TEXT NOT NULL,
    written   INTEGER NOT NULL,
    bytes     INTEGER NOT NULL,
    files     INTEGER NOT NULL,
    row_count INTEGER NOT NULL,
    uses      INTEGER NOT NULL,
    share     REAL NOT NULL,
    PRIMARY KEY (attempt, total, position),
    FOREIGN KEY (attempt, total) REFERENCES query_total
) STRICT, WITHOUT ROWID;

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
    maximum_mib           INTEGER NOT NULL,
    queue_maximum_mib     INTEGER NOT NULL
) STRICT;
CREATE INDEX yarn_account_by_name ON yarn_account (name, tags);

CREATE VIEW runs AS
SELECT a.cluster, a.app_id, t.attempt, t.name, t.user,
    coalesce(nullif(y.queue, ''), json_extract(s.json, '$."spark.yarn.queue"')) AS queue,
    t.spark_version,
    strftime('%Y-%m-%d %H:%M:%f', t.start_ms / 1000.0, 'unixepoch') AS started,
    strftime('%Y-%m-%d %H:%M:%f', t.end_ms / 1000.0, 'unixepoch') AS ended,
    (t.end_ms - t.start_ms) / 1000.0 AS seconds,
    t.complete, t.failed, t.origin, t.gaps,
    t.executors,
    t.log_core_seconds, t.log_mib_seconds,
    s.json AS settings,
    t.status, t.decoder, t.pruned, coalesce(nullif(t.labels, ''), '{}') AS labels
FROM attempt t
JOIN application a ON a.id = t.application
JOIN settings s ON s.id = t.settings
LEFT JOIN yarn_account y ON y.application = a.id;

CREATE VIEW executors AS
SELECT a.cluster, a.app_id, t.attempt,
    e.value ->> 'id' AS executor_id,
    e.value ->> 'host' AS host,
    e.value ->> 'cores' AS cores,
    e.value ->> 'mib' AS mib,
    strftime('%Y-%m-%d %H:%M:%f', (e.value ->> 'added') / 1000.0, 'unixepoch') AS added,
    strftime('%Y-%m-%d %H:%M:%f', (e.value ->> 'removed') / 1000.0, 'unixepoch') AS removed,
    (e.value ->> 'held') / 1000.0 AS seconds,
    e.value ->> '$.reasons[0]' AS reason
FROM attempt t
JOIN application a ON a.id = t.application
JOIN executor_info i ON i.attempt = t.id
JOIN json_each(i.json) e;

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
    a.core_seconds / 3600.0 AS core_hours,
    a.mib_seconds / 1024.0 / 3600.0 AS gib_hours,
    CASE WHEN count(t.id) = 0 THEN 'YARN' WHEN a.by_yarn THEN 'YARN and Spark' ELSE 'Spark' END AS source,
    a.status
FROM application a
LEFT JOIN attempt t ON t.application = a.id
LEFT JOIN settings s ON s.id = t.settings
LEFT JOIN yarn_account y ON y.application = a.id
GROUP BY a.id;

CREATE VIEW queries AS
SELECT a.cluster, a.app_id, t.attempt, t.name, t.user,
    strftime('%Y-%m-%d %H:%M:%f', t.start_ms / 1000.0, 'unixepoch') AS started,
    nullif(q.shape, '') AS shape, q.label, q.executions,
    q.time_ms / 1000.0 AS seconds, q.task_ms / 1000.0 AS task_seconds, q.share,
    q.share * t.log_core_seconds AS log_core_seconds,
    q.share * t.log_mib_seconds AS log_mib_seconds
FROM query_total q
JOIN attempt t ON t.id = q.attempt
JOIN application a ON a.id = t.application;

CREATE VIEW table_uses AS
SELECT a.cluster, a.app_id, t.attempt, t.name, t.user,
    strftime('%Y-%m-%d %H:%M:%f', t.start_ms / 1000.0, 'unixepoch') AS started,
    nullif(q.shape, '') AS shape, u.name AS table_name, nullif(u.path, '') AS path, u.written, u.uses,
    nullif(u.bytes, 0) AS bytes, nullif(u.files, 0) AS files, nullif(u.row_count, 0) AS row_count, u.share,
    u.share * t.log_core_seconds AS log_core_seconds,
    u.share * t.log_mib_seconds AS log_mib_seconds
FROM table_use u
JOIN query_total q ON q.attempt = u.attempt AND q.position = u.total
JOIN attempt t ON t.id = u.attempt
JOIN application a ON a.id = t.application;
