/*
 * The broker: all that leaves a local sandbox leaves through it. docs/operate/security.md describes
 * it.
 *
 *   egress        holds one sandbox's policy and secrets, and its open connections
 *   connection    decides on one, and relays it or hands it to `exchange`
 *   exchange      passes HTTP requests and replies, with `swap`, `decoder` and `frames`
 *   origin        answers git for the session's repositories
 *   decision_log  reports the decisions as events
 */
#pragma once

#include "common/blob/blob.h"
#include "common/http/guard.h"
#include "common/queue/query.h"
#include "proto/session/network.h"
#include "services/driver/broker/authority.h"
#include "services/driver/broker/decision_log.h"
#include "services/driver/broker/trust.h"
#include "services/shared/settings.h"

/* What the sandboxes of one driver share. */
typedef struct {
    const char *folder; /* It holds a file for each sandbox's Egress. */
    Keys keys;
    NetworkPolicy default_policy;
    NetGuard guard;
    Authority *authority;
    Trust trust;
    TlsContext *client_context; /* It is made when it is first needed. */
    Lock making_context;
    Reporter *reporter;
    Queries *queries; /* The driver sets these two, through which `origin` is read. */
    const BlobStore *blobs;
    Digest link_key; /* It signs the links to objects of Git LFS. */
    size_t connection_count;
    Arena arena;
} Broker;

/* Borrows the middle three. Without a queue, it only checks the settings. */
Broker *broker_open(const Settings *settings, Keys keys, Queue *queue, const char *driver,
                    const char *driver_folder, Error *err);
/* Every Egress must have been freed. */
void broker_close(Broker *broker);
DEFINE_OWNED(Broker, broker_close)

/* Shakes hands with the real server, whose certificate must be good for `host`. `ticket` may be
 * NULL. */
bool broker_verify(Broker *broker, Socket *server, const char *host, TlsTicket *ticket,
                   Deadline deadline, Error *err);
