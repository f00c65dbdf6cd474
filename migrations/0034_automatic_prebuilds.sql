-- A repository that has a set-up gets a prebuild unasked, for as long as sessions use it. The row
-- of one that an admin has ended stays, so that it is not begun again.
ALTER TABLE prebuilds
    ADD COLUMN wanted text NOT NULL DEFAULT 'asked' CHECK (wanted IN ('asked', 'automatic', 'declined')),
    ADD COLUMN used_at timestamptz NOT NULL DEFAULT now();
