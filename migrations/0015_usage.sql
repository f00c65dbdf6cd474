-- One row for each request to a model's provider. It outlasts its session.
CREATE TABLE model_calls (
    at                  timestamptz NOT NULL DEFAULT now(),
    user_id             text COLLATE "C" NOT NULL,
    session_id          text COLLATE "C" REFERENCES sessions ON DELETE SET NULL,
    model               text COLLATE "C" NOT NULL,
    purpose             text NOT NULL,  -- empty for an agent's own step
    error_code          text,
    input_tokens        bigint NOT NULL,
    output_tokens       bigint NOT NULL,
    cache_read_tokens   bigint NOT NULL,
    cache_write_tokens  bigint NOT NULL,
    cost_micros         bigint NOT NULL,
    elapsed_ms          bigint NOT NULL
);
CREATE INDEX model_calls_by_time ON model_calls (at);
CREATE INDEX model_calls_by_user ON model_calls (user_id, at);
CREATE INDEX model_calls_by_session ON model_calls (session_id, at);

-- Their sums for each day in UTC, so that checking a budget reads 31 rows at most.
CREATE TABLE user_spending (
    user_id      text COLLATE "C" NOT NULL,
    day          date NOT NULL,
    steps        bigint NOT NULL,
    tokens       bigint NOT NULL,
    cost_micros  bigint NOT NULL,
    elapsed_ms   bigint NOT NULL,
    PRIMARY KEY (user_id, day)
) WITH (fillfactor = 70);

-- NULL is no limit.
CREATE TABLE user_budgets (
    user_id      text COLLATE "C" PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    period       text NOT NULL CHECK (period IN ('day', 'month')),
    steps        bigint,
    tokens       bigint,
    cost_micros  bigint,
    seconds      bigint
);

CREATE VIEW user_budgets_reached AS
    SELECT b.user_id, b.period,
           CASE WHEN s.steps >= b.steps THEN 'steps'
                WHEN s.tokens >= b.tokens THEN 'tokens'
                WHEN s.cost_micros >= b.cost_micros THEN 'cost_usd'
                WHEN s.seconds >= b.seconds THEN 'seconds' END AS reached
    FROM user_budgets b, LATERAL (
        SELECT coalesce(sum(steps), 0) AS steps, coalesce(sum(tokens), 0) AS tokens,
               coalesce(sum(cost_micros), 0) AS cost_micros,
               coalesce(sum(elapsed_ms), 0) / 1000 AS seconds
        FROM user_spending
        WHERE user_id = b.user_id AND day >= date_trunc(b.period, now() AT TIME ZONE 'UTC')::date
    ) s;
