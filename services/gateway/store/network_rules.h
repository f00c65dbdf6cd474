/* The hosts that admins have allowed for a repository or for everybody. Changes are audited. */
#pragma once

#include "services/gateway/store/rows.h"

/* Allows each host for each of `repos`, as in NetworkRule. Returns those rules, new or not. */
json_t *network_rules_put(Db db, Queue *queue, const char *by, Strings repos, Strings hosts);
bool network_rule_delete(Db db, Queue *queue, const char *by, const char *id);
json_t *network_rules_select(Db db, ListPage *page);
