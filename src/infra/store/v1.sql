-- Every `body` is JSON. Ids are 16 hex digits.
CREATE TABLE meta (key TEXT PRIMARY KEY, body TEXT NOT NULL);

-- Append-only: decisions, undos and redos, in order.
CREATE TABLE log (
    seq INTEGER PRIMARY KEY,
    at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
    body TEXT NOT NULL
);

-- `settled` marks an edit whose file may change without a warning: it was applied or pushed,
-- or the user has been told that the file has moved on.
CREATE TABLE edits (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    settled INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL
);

-- A verdict holds for one tree and one set of tools, which `context` names.
CREATE TABLE verdicts (edit TEXT NOT NULL, context TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (context, edit));
CREATE TABLE scores (edit TEXT PRIMARY KEY, body TEXT NOT NULL);

-- Model replies by the hash of the request, with secrets still masked.
CREATE TABLE replies (key TEXT PRIMARY KEY, body TEXT NOT NULL);

-- Unattended runs. `cursor` is what `--resume` needs, and is null for an imported run.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    workstream TEXT NOT NULL,
    state TEXT NOT NULL,
    quarantine_path TEXT,
    body TEXT NOT NULL,
    cursor TEXT NOT NULL
);

-- Each stage's report, attempt, metrics, files, prompt and log.
CREATE TABLE run_stages (seq INTEGER PRIMARY KEY, run TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX run_stages_by_run ON run_stages (run);

-- Append-only: every transition, and all else that happened.
CREATE TABLE run_events (
    seq INTEGER PRIMARY KEY,
    run TEXT NOT NULL,
    at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
    kind TEXT NOT NULL,
    detail TEXT NOT NULL
);
