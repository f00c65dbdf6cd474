/* The private Postgres and Redis, on loopback with passwords. Private to this folder and doctor. */
#pragma once

#include "services/cli/stack/stack.h"

/* Each starts its server under the stack's care, waits until it answers, and sets its URL. */
bool postgres_start(Stack *stack, Error *err);
bool redis_start(Stack *stack, Error *err);

/* The folder of the Postgres programs that fit the data folder's database, or NULL. */
const char *postgres_find(const char *data_dir, Arena *arena, Error *err);
const char *redis_find(Arena *arena, Error *err);

/* The secret of this name in the data folder, made from `fresh` if it is not there yet. */
const char *stack_secret(Stack *stack, const char *name, const char *fresh, Error *err);
/* A child that logs to log/NAME.log if `log_name` is set, else to our standard error. */
Child *stack_child(Stack *stack, const char *name, const char *log_name, Error *err);

typedef struct {
    const char *name;
    /* Sets the child's arguments, and the stack's URL, for a port. */
    bool (*configure)(Stack *stack, Child *child, int64_t port, const char *password, Error *err);
    bool (*answers)(Stack *stack, Error *err);
} StoreKind;

bool store_start(Stack *stack, const StoreKind *kind, Child *child, const char *password,
                 Error *err);
const char *store_password(Stack *stack, const char *name, Error *err);
