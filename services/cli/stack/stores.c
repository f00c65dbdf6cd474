#include "services/cli/stack/stores.h"

#include "common/crypto/hash.h"
#include "common/io/file.h"
#include "common/queue/queue.h"
#include "services/shared/secrets/api_key.h"

#include <inttypes.h>

/* Another program can take a port between our choosing it and the server's binding it. */
#define STARTS_MAX 5
#define RESTART_PAUSE_MS 400
#define ANSWER_MS (5 * MINUTE_MS) /* Recovery after a crash can take a while. */
#define ASK_EVERY_MS 20

const char *store_password(Stack *stack, const char *name, Error *err) {
    return stack_secret(stack, name, random_hex(&stack->arena), err);
}

static bool await_answer(Stack *stack, const StoreKind *kind, Child *child, Error *err) {
    Deadline deadline = deadline_in(ANSWER_MS);
    while (!kind->answers(stack, err)) {
        if (!err->transient || !child_running(child) || deadline_left_ms(deadline) == 0 ||
            !fiber_sleep(ASK_EVERY_MS, IGNORE_ERROR)) {
            return false;
        }
    }
    return true;
}

bool store_start(Stack *stack, const StoreKind *kind, Child *child, const char *password,
                 Error *err) {
    for (int starts = 1;; starts++) {
        Address address = {"127.0.0.1", 0};
        Fd holder = tcp_listen(&address, err);
        bool has_port = holder >= 0;
        fd_close(&holder);
        if (has_port && kind->configure(stack, child, address.port, password, err) &&
            child_start(child, err) && await_answer(stack, kind, child, err)) {
            group_spawn(&stack->stores, child_keep, child);
            return true;
        }
        bool died = !child_running(child);
        child_stop(child);
        if (!died || starts == STARTS_MAX || !fiber_sleep(RESTART_PAUSE_MS, IGNORE_ERROR)) {
            return error_wrap(err, "the private %s did not start; see %s/log/%s.log", kind->name,
                              stack->folder, child->name);
        }
    }
}

const char *redis_find(Arena *arena, Error *err) {
    const char *program = program_find("redis-server", arena);
    program = program ? program : program_find("valkey-server", arena);
    if (!program) {
        fail(err, ERR_NOT_FOUND, "Redis is not installed: install redis-server, or set REDIS_URL");
    }
    return program;
}

/* Nothing is saved, since Postgres has all that matters. A file keeps the password out of argv. */
static bool configure_redis(Stack *stack, Child *child, int64_t port, const char *password,
                            Error *err) {
    Arena *arena = &stack->arena;
    const char *program = redis_find(arena, err);
    const char *path = path_join(arena, stack->folder, "run/redis.conf");
    const char *config = arena_printf(
        arena, "bind 127.0.0.1\nport %" PRId64 "\nrequirepass %s\nsave \"\"\nappendonly no\n", port,
        password);
    stack->redis_url = arena_printf(arena, "redis://default:%s@127.0.0.1:%" PRId64, password, port);
    child->spec.argv = (Strings){0};
    strings_extend(arena, &child->spec.argv, STRINGS(program, path));
    return program && file_replace(path, slice_of(config), 0600, FILE_SURVIVES_CRASH, err);
}

static bool redis_answers(Stack *stack, Error *err) {
    OWNED(Queue) queue = queue_open(stack->redis_url, err);
    return queue && queue_ping(queue, err);
}

bool redis_start(Stack *stack, Error *err) {
    static const StoreKind REDIS = {"Redis", configure_redis, redis_answers};
    const char *password =
        redis_find(&stack->arena, err) ? store_password(stack, "redis-password", err) : NULL;
    Child *child = password ? stack_child(stack, "redis", "redis", err) : NULL;
    if (!child) {
        return false;
    }
    child->spec.cwd = path_join(&stack->arena, stack->folder, "run");
    return store_start(stack, &REDIS, child, password, err);
}

/* The new key goes to the old one's user, who owns its sessions, if that is still an admin. */
static bool register_successor(PgPool *database, Digest old, const char *key, Error *err) {
    static const char SQL[] =
        "INSERT INTO api_keys (id, user_id, name, sha256)"
        " SELECT $1, u.id, 'admin', $2 FROM api_keys k JOIN active_users u ON u.id = k.user_id"
        "   WHERE k.sha256 = $3 AND u.role = 'admin'"
        " RETURNING audit('key.created', '" BY_COMMAND_LINE "',"
        "   jsonb_build_object('key', id, 'name', name, 'user', user_id))";
    SCOPED(Arena) arena = {0};
    Digest digest = sha256(slice_of(key));
    OWNED(PGresult) made =
        pg_query(database, SQL,
                 PG_PARAMS(pg_text(id_make(&arena, "key", random_digest())),
                           pg_bytes(digest_slice(&digest)), pg_bytes(digest_slice(&old))),
                 err);
    if (!made) {
        return false;
    }
    return PQntuples(made) || api_key_register(database, key, "admin", BY_COMMAND_LINE, err);
}

const char *admin_key_renew(PgPool *database, const char *data_dir, Arena *arena, Error *err) {
    const char *path = path_join(arena, data_dir, "secrets/admin-key");
    const char *old = file_value(path, arena, err);
    if (!old) {
        return NULL;
    }
    Digest digest = sha256(slice_of(old));
    OWNED(PGresult) in_force =
        pg_query(database, "SELECT FROM callers WHERE sha256 = $1 AND role = 'admin'",
                 PG_PARAMS(pg_bytes(digest_slice(&digest))), err);
    if (!in_force) {
        return NULL;
    }
    if (PQntuples(in_force)) {
        return old;
    }
    const char *key = api_key_generate(arena);
    bool replaced = register_successor(database, digest, key, err) &&
                    file_replace(path, slice_of(key), 0600, FILE_SURVIVES_POWER_LOSS, err);
    return replaced ? key : NULL;
}
