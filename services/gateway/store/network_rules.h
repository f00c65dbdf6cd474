/* The hosts that admins have allowed for a repository or for everybody. Changes are audited. */
#pragma once

#include "common/queue/queue.h"
#include "services/gateway/store/rows.h"

typedef struct {
    PgPool *database;
    Queue *queue;
    const char *user;
} RuleChange;

/* Allows each host for each of `repos`, as in NetworkRule. Returns those rules, new or not. */
json_t *network_rules_put(const RuleChange *change, Strings repos, Strings hosts, Error *err);
bool network_rule_delete(const RuleChange *change, const char *id, Error *err);
json_t *network_rules_select(PgPool *database, RowPage *page, Error *err);
