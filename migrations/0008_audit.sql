-- Admin actions on their way to `admin_events`, where a scheduler chains them.
CREATE TABLE admin_actions (
    number      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    type        text NOT NULL,
    done_by     text NOT NULL,
    data        jsonb NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now()
);

-- For the RETURNING list of the statement that acts, so that both are committed or neither.
CREATE FUNCTION audit(text, text, jsonb) RETURNS bigint LANGUAGE sql AS $$
    INSERT INTO admin_actions (type, done_by, data) VALUES ($1, $2, $3) RETURNING number
$$;
