-- A round of placement finds the few reservations that matter by these, which repeat parts of
-- `body` in milliseconds since 1970. A row that an earlier release wrote is due in every round.
ALTER TABLE berths
    ADD due_ms        bigint DEFAULT 0,  -- Every round reads it from then on.
    ADD idle_from_ms  bigint,            -- NULL while the session is busy
    ADD visited_ms    bigint;            -- when a person last used the sandbox directly
CREATE INDEX berths_due ON berths (due_ms) WHERE due_ms IS NOT NULL;
CREATE INDEX berths_idle ON berths (idle_from_ms) WHERE idle_from_ms IS NOT NULL;
CREATE INDEX berths_idle_on_driver ON berths (driver, idle_from_ms, asked_at NULLS FIRST, session_id)
    WHERE idle_from_ms IS NOT NULL;
CREATE INDEX berths_idle_of_owner ON berths (owner, idle_from_ms, asked_at NULLS FIRST, session_id)
    WHERE idle_from_ms IS NOT NULL;

-- The sum of `count` is how many berths an owner has on a driver. The owner '' stands for everybody.
-- A change only adds rows, so that no commit waits for another. Placers fold the rows together.
CREATE TABLE berth_counts (
    owner   text NOT NULL,
    driver  text NOT NULL,
    count   bigint NOT NULL,
    folded  boolean NOT NULL DEFAULT false
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500);
CREATE INDEX berth_counts_of_owner ON berth_counts (owner, driver);
CREATE INDEX berth_counts_unfolded ON berth_counts (owner, driver) WHERE NOT folded;

INSERT INTO berth_counts
SELECT coalesce(owner, ''), driver, count(*), true FROM berths WHERE driver IS NOT NULL
GROUP BY GROUPING SETS ((owner, driver), (driver));

CREATE FUNCTION count_berth() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO berth_counts
    SELECT * FROM (VALUES (OLD.owner, OLD.driver, -1), ('', OLD.driver, -1),
                          (NEW.owner, NEW.driver, 1), ('', NEW.driver, 1)) AS n (owner, driver)
    WHERE driver IS NOT NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER counted AFTER INSERT OR DELETE ON berths FOR EACH ROW EXECUTE FUNCTION count_berth();
CREATE TRIGGER recounted AFTER UPDATE ON berths FOR EACH ROW
    WHEN ((OLD.owner, OLD.driver) IS DISTINCT FROM (NEW.owner, NEW.driver))
    EXECUTE FUNCTION count_berth();
