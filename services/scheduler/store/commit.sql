-- The engine's one write. Each parameter is a column of new rows, in the order that commit.c
-- lists them. Nothing is written for a session whose version has moved on. The sessions come
-- sorted, so that two schedulers take their row locks in the same order.
WITH won AS (
    UPDATE sessions s
    SET version = s.version + 1, state = n.state, ledger = n.ledger, log_seq = n.log_seq,
        log_mac = n.log_mac, due_at = n.due_at, title = coalesce(n.title, s.title),
        updated_at = now()
    FROM unnest($1, $2, $3, $4, $5, $6, $7, $8)
        AS n (id, version, state, ledger, log_seq, log_mac, due_at, title)
    WHERE s.id = n.id AND s.id = ANY($1) AND s.version = n.version
    RETURNING s.id, s.created_by, s.version
), winners AS (
    SELECT array_agg(id) AS ids FROM won
), new_events AS (
    INSERT INTO events (session_id, seq, type, payload, key_id, mac)
    SELECT n.* FROM winners, unnest($9, $10, $11, $12, $13, $14) AS n (session_id)
    WHERE n.session_id = ANY(winners.ids)
), new_messages AS (
    INSERT INTO messages (session_id, number, parent, body)
    SELECT n.* FROM winners, unnest($15, $16, $17, $18) AS n (session_id)
    WHERE n.session_id = ANY(winners.ids)
), ended_steps AS (
    INSERT INTO steps (run_id, number, kind, attempts, worker, error_code, error_message,
                       created_at, started_at, finished_at)
    SELECT run_id, number, kind, attempts, worker, code, message, created, started, finished
    FROM winners, unnest($19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29)
        AS n (session_id, run_id, number, kind, attempts, worker, code, message,
              created, started, finished)
    WHERE n.session_id = ANY(winners.ids)
    ON CONFLICT (run_id, number) DO UPDATE  -- after a requeue
    SET attempts = excluded.attempts, worker = excluded.worker, error_code = excluded.error_code,
        error_message = excluded.error_message, started_at = excluded.started_at,
        finished_at = excluded.finished_at
), changed_runs AS (
    INSERT INTO runs AS r (session_id, id, parent_id, workflow, input, status, result,
                           error_code, error_message, started_at, finished_at)
    SELECT n.* FROM winners, unnest($30, $31, $32, $33, $34, $35, $36, $37, $38, $39, $40)
        AS n (session_id)
    WHERE n.session_id = ANY(winners.ids)
    ON CONFLICT (id) DO UPDATE
    SET status = excluded.status, result = excluded.result, error_code = excluded.error_code,
        error_message = excluded.error_message, finished_at = excluded.finished_at,
        started_at = coalesce(r.started_at, excluded.started_at)
), taken_inputs AS (
    DELETE FROM inputs i USING winners
    WHERE i.session_id = ANY($41) AND i.number = ANY($42) AND i.session_id = ANY(winners.ids)
), dead AS (
    INSERT INTO given_up (session_id, run_id, job_run_id, step, kind, attempts, request, remains,
                          died_at)
    SELECT n.* FROM winners, unnest($43, $44, $45, $46, $47, $48, $49, $50, $51) AS n (session_id)
    WHERE n.session_id = ANY(winners.ids)
    ON CONFLICT (run_id) DO UPDATE
    SET job_run_id = excluded.job_run_id, step = excluded.step, kind = excluded.kind,
        attempts = excluded.attempts, request = excluded.request, remains = excluded.remains,
        died_at = excluded.died_at
), new_snapshots AS (
    INSERT INTO snapshots (session_id, id, kind, turn, provider, reference, blobs, size_bytes,
                           state, created_at, expires_at, name, version)
    SELECT n.* FROM winners,
        unnest($52, $53, $54, $55, $56, $57, $58, $59, $60, $61, $62, $63, $64) AS n (session_id)
    WHERE n.session_id = ANY(winners.ids)
), held_berths AS (
    INSERT INTO berths AS b (session_id, asked_at, driver, body, owner, version)
    SELECT n.*, won.created_by, won.version
    FROM unnest($65, $66, $67, $68) AS n (session_id) JOIN won ON won.id = n.session_id
    ON CONFLICT (session_id) DO UPDATE  -- a grant that the session has yet to hear of is kept
    SET asked_at = excluded.asked_at, body = excluded.body, version = excluded.version,
        driver = coalesce(excluded.driver,
                          CASE WHEN b.asked_at = excluded.asked_at THEN b.driver END)
), left_berths AS (
    DELETE FROM berths b USING winners
    WHERE b.session_id = ANY($69) AND b.session_id = ANY(winners.ids)
)
SELECT id FROM won
