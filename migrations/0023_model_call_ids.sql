-- So that a record whose commit went unanswered can be sent again. Older ones have none.
ALTER TABLE model_calls ADD COLUMN id text COLLATE "C";
CREATE UNIQUE INDEX model_calls_by_id ON model_calls (id) WHERE id IS NOT NULL;
