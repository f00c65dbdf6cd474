/* The commands that go to Postgres directly. */
#include "common/pg/migrate.h"
#include "services/cli/commands/commands.h"
#include "services/cli/stack/stack.h"
#include "services/shared/secrets/api_key.h"
#include "services/shared/service.h"

bool invocation_find_database(Invocation *invocation, Error *err) {
    Settings *settings = &invocation->settings;
    if (!invocation_load(invocation, err)) {
        return false;
    }
    if (!*settings->postgres_url) {
        settings->postgres_url =
            client_env_get(settings->data_dir, "POSTGRES_URL", &settings->arena);
    }
    return *settings->postgres_url ||
           fail(err, ERR_MISCONFIGURED,
                "POSTGRES_URL is not set, and `outboard up` is not running on %s",
                settings->data_dir);
}

bool command_migrate(Invocation *invocation, Error *err) {
    size_t applied = 0;
    if (!invocation_find_database(invocation, err)) {
        return false;
    }
    if (!pg_migrate(invocation->settings.postgres_url, &MIGRATIONS, &applied, err)) {
        return error_wrap(err, "POSTGRES_URL");
    }
    show_line(PLAIN, "The database is up to date: %zu of %zu migrations were applied now.", applied,
              MIGRATIONS.count);
    return true;
}

bool create_admin_key(Invocation *invocation, Error *err) {
    const char *name = invocation->options.name ? invocation->options.name : "admin";
    OWNED(PgPool) database = service_open_database(&invocation->settings, 1, err);
    const char *key = api_key_generate(&invocation->settings.arena);
    if (!database || !api_key_register(database, key, name, BY_COMMAND_LINE, err)) {
        return false;
    }
    show_line(PLAIN, "%s", key);
    return true;
}
