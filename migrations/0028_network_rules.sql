-- The hosts that admins have allowed to sessions under the policy `restricted`.
CREATE TABLE network_rules (
    id          text COLLATE "C" PRIMARY KEY,  -- made from the next two
    repo        text NOT NULL,                 -- a pattern, or empty for everybody
    host        text NOT NULL,
    number      bigserial UNIQUE,
    created_by  text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now()
);

-- A prebuild now records the hosts that its set-up reached, so the earlier ones are built again.
UPDATE prebuilds SET due_at = now();
