-- Whether a call's cost is unknown, rather than nothing. Rows from before this column have NULL, and
-- of those, the ones that used tokens and cost nothing had no price.
ALTER TABLE model_calls ADD COLUMN unpriced boolean;
