/*
 * Stores what each request to a model's provider used.
 *
 * One fiber writes all that has gathered in one statement, so replies that end together do not
 * queue for their payer's row. While Postgres is away records wait in memory, and each is stored
 * once. One that has to be given up is logged.
 */
#pragma once

#include "common/io/fiber.h"
#include "common/pg/pool.h"
#include "proto/model_jobs.h"

typedef struct {
    const char *session;
    const char *payer;
    const char *model;
    const char *purpose;
    Usage usage;
    int64_t elapsed_ms;
    const char *error_code; /* NULL if it was answered */
} Spending;

/* Set `database`, and zero the rest. */
typedef struct {
    PgPool *database;
    List unstored;  /* oldest first */
    size_t settled; /* how many have left that list */
    bool in_outage;
    Cond progress;
    FiberGroup writer;
} Meter;

/* Copies `spending`, and does not wait. */
void meter_note(Meter *meter, const Spending *spending);
/* Waits until all noted so far is stored, or Postgres fails. Works after cancellation. */
void meter_flush(Meter *meter);
/* Makes a last try at what is left. */
void meter_close(Meter *meter);
