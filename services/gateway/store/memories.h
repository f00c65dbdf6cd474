/* The notes that sessions are given about a repository. What people do to them is audited. */
#pragma once

#include "services/gateway/store/rows.h"

json_t *memory_find(Db db, const char *id);
/* An empty `repo` stands for all. */
json_t *memories_select(Db db, const char *repo, ListPage *page);
/* Accepts the note with that text, whether or not it has been proposed. */
json_t *memory_accept(Db db, const char *by, const char *repo, const char *text);
bool memory_delete(Db db, const char *by, const char *id);
