-- A session that only reviews a pull request is archived when that closes.
ALTER TABLE forge_threads DROP CONSTRAINT forge_threads_kind_check,
    ADD CHECK (kind IN ('issue', 'ours', 'theirs', 'review'));

-- A run that publishes without a turn may fail or wait for an approval, which the inbox must show.
CREATE OR REPLACE FUNCTION is_work(workflow text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT workflow IN ('agent', 'coding-agent', 'update-pr', 'setup-sandbox',
                        'run-sandbox-command', 'forge-task', 'revert', 'publish-changes', 'restack')
$$;
