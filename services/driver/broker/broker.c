#include "services/driver/broker/broker.h"

#include "common/io/file.h"

/* Sandboxes on Vercel had no network unless their operator asked for one, and that stands. */
static bool read_default_policy(Broker *broker, const Settings *settings, Error *err) {
    bool on_vercel = text_equal(settings->sandbox_provider, "vercel");
    bool own = on_vercel && *settings->vercel_network;
    const char *value = own ? settings->vercel_network : settings->network;
    const char *fallback = on_vercel ? NETWORK_NONE : NETWORK_RESTRICTED;
    return network_policy_parse(own ? "OUTBOARD_VERCEL_NETWORK" : "OUTBOARD_NETWORK",
                                *value ? value : fallback, &broker->arena, &broker->default_policy,
                                err);
}

Broker *broker_open(const Settings *settings, Keys keys, Queue *queue, const char *driver,
                    const char *driver_folder, Error *err) {
    OWNED(Broker) broker = NEW(Broker);
    Arena *arena = &broker->arena;
    broker->folder = path_join(arena, driver_folder, "gates");
    broker->keys = keys;
    broker->link_key = random_digest();
    if (!read_default_policy(broker, settings, err) ||
        !guard_open(&broker->guard, settings->private_destinations, settings->hosts, err) ||
        !folder_make(broker->folder, 0700, err)) {
        return NULL;
    }
    /* Without a key there are no secrets, and the authority only vouches for refusals. */
    Digest passing = random_digest();
    Keys signers = broker->keys.count ? broker->keys : (Keys){&passing, 1};
    broker->authority = authority_new(signers.items);
    trust_gather(&broker->trust, "", signers);
    const char *reports = path_join(arena, driver_folder, "reports");
    return !queue || (broker->reporter = reporter_start(queue, driver, reports, err))
               ? STEAL(broker)
               : NULL;
}

void broker_close(Broker *broker) {
    reporter_stop(broker->reporter);
    tls_context_free(broker->client_context);
    trust_free(&broker->trust);
    authority_free(broker->authority);
    guard_close(&broker->guard);
    arena_free(&broker->arena);
    free(broker);
}

static TlsContext *client_context(Broker *broker, Deadline deadline, Error *err) {
    OWNED(Lock) held = lock_take(&broker->making_context, deadline, err);
    if (held && !broker->client_context) {
        broker->client_context = trust_client_context(err);
    }
    return held ? broker->client_context : NULL;
}

bool broker_verify(Broker *broker, Socket *server, const char *host, TlsTicket *ticket,
                   Deadline deadline, Error *err) {
    TlsContext *context = client_context(broker, deadline, err);
    return context && tls_resume(server, context, host, ticket, deadline, err);
}
