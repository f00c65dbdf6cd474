-- The engine's one write. Each parameter is a column of new rows, and each paragraph writes one
-- table, both in the order that commit.c lists them. A paragraph with no rows is left out, since
-- Postgres takes as long to start one as to run it. Nothing is written for a session whose version
-- has moved on. Sessions are locked first, and in the order of their index, by every scheduler.
WITH won AS (
    UPDATE sessions
    SET version = version + 1, updated_at = now(),
        (state, ledger, log_seq, log_mac, due_at, title, search_text) = (
            SELECT $3[n], $4[n], $5[n], $6[n], $7[n], coalesce($8[n], title), $9[n]
            FROM array_position($1, id) n)
    WHERE id = ANY($1) AND version = $2[array_position($1, id)]
    RETURNING id, created_by, version
)

, new_events AS (
    INSERT INTO events (session_id, seq, type, payload, key_id, mac)
    SELECT * FROM (SELECT unnest($10), unnest($11), unnest($12), unnest($13), unnest($14),
                          unnest($15)) AS n (session_id)
    WHERE session_id = ANY(ARRAY(SELECT id FROM won))
)

, new_messages AS (
    INSERT INTO messages (session_id, number, parent, body, has_blobs)
    SELECT * FROM (SELECT unnest($16), unnest($17), unnest($18), unnest($19), unnest($20))
        AS n (session_id)
    WHERE session_id = ANY(ARRAY(SELECT id FROM won))
)

, ended_steps AS (
    INSERT INTO steps (run_id, number, kind, attempts, worker, error_code, error_message,
                       created_at, started_at, finished_at, label)
    SELECT run_id, number, kind, attempts, worker, code, message, created, started, finished, label
    FROM (SELECT unnest($21), unnest($22), unnest($23), unnest($24), unnest($25), unnest($26),
                 unnest($27), unnest($28), unnest($29), unnest($30), unnest($31), unnest($32))
        AS n (session_id, run_id, number, kind, attempts, worker, code, message,
              created, started, finished, label)
    WHERE session_id = ANY(ARRAY(SELECT id FROM won))
    ON CONFLICT (run_id, number) DO UPDATE  -- after a requeue
    SET attempts = excluded.attempts, worker = excluded.worker, error_code = excluded.error_code,
        error_message = excluded.error_message, started_at = excluded.started_at,
        finished_at = excluded.finished_at
)

, changed_runs AS (
    INSERT INTO runs AS r (session_id, id, parent_id, workflow, input, status, result,
                           error_code, error_message, started_at, finished_at)
    SELECT * FROM unnest($33, $34, $35, $36, $37, $38, $39, $40, $41, $42, $43) AS n (session_id)
    WHERE session_id = ANY(ARRAY(SELECT id FROM won))
    ON CONFLICT (id) DO UPDATE
    SET status = excluded.status, result = excluded.result, error_code = excluded.error_code,
        error_message = excluded.error_message, finished_at = excluded.finished_at,
        started_at = coalesce(r.started_at, excluded.started_at)
)

, taken_inputs AS (
    DELETE FROM inputs
    WHERE session_id = ANY(ARRAY(SELECT id FROM won WHERE id = ANY($44)))
      AND number + 0 = ANY($45)  -- or the index would be searched for every pair
)

, dead AS (
    INSERT INTO given_up (session_id, run_id, job_run_id, step, kind, attempts, request, remains,
                          died_at)
    SELECT * FROM unnest($46, $47, $48, $49, $50, $51, $52, $53, $54) AS n (session_id)
    WHERE session_id = ANY(ARRAY(SELECT id FROM won))
    ON CONFLICT (run_id) DO UPDATE
    SET job_run_id = excluded.job_run_id, step = excluded.step, kind = excluded.kind,
        attempts = excluded.attempts, request = excluded.request, remains = excluded.remains,
        died_at = excluded.died_at
)

, new_snapshots AS (
    INSERT INTO snapshots (session_id, id, kind, turn, provider, reference, blobs, size_bytes,
                           state, created_at, expires_at, name, version)
    SELECT * FROM unnest($55, $56, $57, $58, $59, $60, $61, $62, $63, $64, $65, $66, $67)
        AS n (session_id)
    WHERE session_id = ANY(ARRAY(SELECT id FROM won))
)

, held_berths AS (
    INSERT INTO berths AS b (session_id, asked_at, driver, body, due_ms, idle_from_ms, visited_ms,
                             owner, version)
    SELECT n.*, won.created_by, won.version
    FROM unnest($68, $69, $70, $71, $72, $73, $74) AS n (session_id)
    JOIN won ON won.id = n.session_id
    ON CONFLICT (session_id) DO UPDATE  -- a grant that the session has yet to hear of is kept
    SET asked_at = excluded.asked_at, body = excluded.body, version = excluded.version,
        due_ms = excluded.due_ms, idle_from_ms = excluded.idle_from_ms,
        visited_ms = excluded.visited_ms,
        driver = coalesce(excluded.driver,
                          CASE WHEN b.asked_at = excluded.asked_at THEN b.driver END)
)

, left_berths AS (
    DELETE FROM berths WHERE session_id = ANY(ARRAY(SELECT id FROM won WHERE id = ANY($75)))
)

, new_calls AS (
    INSERT INTO model_calls (session_id, id, user_id, model, purpose, error_code, input_tokens,
                             output_tokens, cache_read_tokens, cache_write_tokens, cost_micros,
                             unpriced, elapsed_ms, at)
    SELECT session_id, n.id, coalesce(payer, won.created_by), model, purpose, code, input, output,
           cache_read, cache_write, cost, unpriced = 1, elapsed, ended
    FROM (SELECT unnest($76), unnest($77), unnest($78), unnest($79), unnest($80), unnest($81),
                 unnest($82), unnest($83), unnest($84), unnest($85), unnest($86), unnest($87),
                 unnest($88), unnest($89))
        AS n (session_id, id, payer, model, purpose, code, input, output, cache_read, cache_write,
              cost, unpriced, elapsed, ended)
    JOIN won ON won.id = n.session_id
    ON CONFLICT DO NOTHING  -- after a requeue
    RETURNING *
), daily_sums AS (  -- payers are taken in order, so that two schedulers cannot deadlock
    INSERT INTO user_spending AS s
    SELECT user_id, (at AT TIME ZONE 'UTC')::date,
           count(*) FILTER (WHERE error_code IS NULL AND purpose = ''),
           sum(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens),
           sum(cost_micros), sum(elapsed_ms)
    FROM new_calls GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (user_id, day) DO UPDATE
    SET steps = s.steps + excluded.steps, tokens = s.tokens + excluded.tokens,
        cost_micros = s.cost_micros + excluded.cost_micros,
        elapsed_ms = s.elapsed_ms + excluded.elapsed_ms
)

, new_references AS (
    INSERT INTO event_references (session_id, kind, target, seq, run_id)
    SELECT * FROM unnest($90, $91, $92, $93, $94) AS n (session_id)
    WHERE session_id = ANY(ARRAY(SELECT id FROM won))
    ON CONFLICT DO NOTHING  -- a message may have the same picture twice
)

, opened_pull_requests AS (
    INSERT INTO forge_threads (session_id, repo, number, kind)
    SELECT *, 'ours' FROM unnest($95, $96, $97) AS n (session_id)
    WHERE session_id = ANY(ARRAY(SELECT id FROM won))
    ON CONFLICT DO NOTHING
)

, new_search_entries AS (
    INSERT INTO search_entries (session_id, seq, words)
    SELECT session_id, seq, array_to_tsvector(search_words(said))
    FROM unnest($98, $99, $100) AS n (session_id, seq, said)
    WHERE session_id = ANY(ARRAY(SELECT id FROM won))
)

SELECT id FROM won
