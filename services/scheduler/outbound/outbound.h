/*
 * The worker's side of HTTP_STREAM. A kind of job is a JobType on that stream, a row in CATALOG,
 * and a row in main.c's table of handlers. Its `sealed` opens with `keys`.
 */
#pragma once

#include "common/http/client.h"
#include "common/http/guard.h"
#include "common/queue/worker.h"
#include "proto/messages/scheduler_jobs.h"
#include "services/shared/secrets/keys.h"
#include "services/shared/service.h"

/* The `service` of those jobs. */
typedef struct {
    const Settings *settings;
    Keys keys; /* These come from ENCRYPTION_KEY. */
    PgPool *database;
    Queue *queue;
    HttpClient *http;
    const NetGuard *guard;  /* Every call goes through this. */
    const BlobStore *blobs; /* It is NULL if there is none. */
} Outbound;
