-- One month of one billing account, as last imported.
CREATE TABLE bill (
    id             INTEGER PRIMARY KEY,
    account        TEXT NOT NULL,
    month          TEXT NOT NULL, -- 2026-12
    currency       TEXT NOT NULL,
    files          TEXT NOT NULL,
    rules          TEXT NOT NULL, -- the [[bill]] tables by which its rows were matched
    rows           INTEGER NOT NULL,
    imported_ms    INTEGER NOT NULL,
    last_charge_ms INTEGER,
    UNIQUE (account, month)
) STRICT;

-- Its rows, added up by cluster, and those that match none by service.
CREATE TABLE bill_line (
    bill       INTEGER NOT NULL REFERENCES bill ON DELETE CASCADE,
    matched    INTEGER NOT NULL,
    cluster    TEXT NOT NULL,
    cluster_id TEXT NOT NULL, -- of a short-lived cluster
    service    TEXT NOT NULL,
    amount     REAL NOT NULL,
    PRIMARY KEY (bill, matched, cluster, cluster_id, service)
) STRICT, WITHOUT ROWID;

-- Each time that a month was closed. Reopening it keeps the row.
CREATE TABLE closing (
    id            INTEGER PRIMARY KEY,
    month         TEXT NOT NULL,
    closed_ms     INTEGER NOT NULL,
    reopened_ms   INTEGER,
    reopen_reason TEXT NOT NULL DEFAULT '',
    configuration TEXT NOT NULL, -- the rates and rules behind the figures, as TOML
    zstd_summary  BLOB NOT NULL, -- JSON: what later months need of it
    zstd_figures  BLOB NOT NULL  -- JSON: all that its workbooks show
) STRICT;

CREATE UNIQUE INDEX closing_in_force ON closing (month) WHERE reopened_ms IS NULL;

-- What a closing booked: its own month, and adjustments to earlier ones.
CREATE TABLE closing_line (
    closing        INTEGER NOT NULL REFERENCES closing,
    month          TEXT NOT NULL,
    cause          TEXT NOT NULL, -- empty unless it is an adjustment
    team           TEXT NOT NULL,
    cost_centre    TEXT NOT NULL,
    department     TEXT NOT NULL,
    usage_cents    INTEGER NOT NULL,
    idle_cents     INTEGER NOT NULL,
    unbilled_cents INTEGER NOT NULL
) STRICT;

CREATE INDEX closing_line_by_closing ON closing_line (closing);

-- What a report said when it was last mailed.
CREATE TABLE mailed_report (
    period     TEXT NOT NULL,
    team       TEXT NOT NULL, -- empty for the fleet
    sent_ms    INTEGER NOT NULL,
    cost       REAL NOT NULL,
    core_hours REAL NOT NULL,
    gib_hours  REAL NOT NULL,
    PRIMARY KEY (period, team)
) STRICT, WITHOUT ROWID;
