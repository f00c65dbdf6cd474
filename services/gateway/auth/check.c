#include "services/gateway/auth/check.h"

#include "services/gateway/core/site.h"
#include "services/shared/github_app.h"

#define SUBJECT "sign-in"

static void warn(CheckReport *report, const char *message) {
    Error warning;
    fail(&warning, ERR_WARNING, "%s", message);
    report(SUBJECT, NULL, &warning);
}

/* The gateway may not have been started yet, so silence is only a warning. */
static void check_public_url(const IdentityProviders *providers, const Site *site, Arena *arena,
                             CheckReport *report) {
    if (!site->https && !url_is_loopback(site->url)) {
        warn(report, "OUTBOARD_PUBLIC_URL is not https, so cookies and codes travel in the clear");
    }
    const IdentityProvider *first = providers->configured.items;
    const char *url = arena_printf(arena, "%s/v1/auth/providers", site->url);
    OWNED(json_t) served = provider_call(first, url, NULL, NULL, IGNORE_ERROR);
    const json_t *listed = json_array_get(json_at(served, "providers"), 0);
    if (!text_equal(json_text_at(listed, "callback_url"), first->callback_url)) {
        warn(report, arena_printf(arena,
                                  "callbacks go to %s, where no gateway with these settings "
                                  "answers; start it, or correct OUTBOARD_PUBLIC_URL",
                                  site->url));
    }
}

const char *provider_check(IdentityProvider *provider, Arena *arena, Error *err) {
    ProbeResult proof;
    if (!provider->protocol->probe(provider, arena, &proof, err)) {
        error_prefix(err, "%s", provider->label);
        return NULL;
    }
    if (provider->has_signed_in || (proof.client && proof.callback_url)) {
        return arena_printf(arena, "%s takes our client and the callback URL %s", provider->label,
                            provider->callback_url);
    }
    const char *callback = arena_printf(arena, "the callback URL %s", provider->callback_url);
    if (proof.client) {
        fail(err, ERR_UNTRIED, "%s, which only a sign-in can prove; %s takes our client", callback,
             provider->label);
    } else {
        fail(err, ERR_UNTRIED, "the client's secret%s%s, which %s looks at only in a sign-in",
             proof.callback_url ? "" : " and ", proof.callback_url ? "" : callback,
             provider->label);
    }
    return NULL;
}

static void check_providers(IdentityProviders *providers, const Site *site, Arena *arena,
                            CheckReport *report) {
    EACH (provider, providers->configured) {
        Error err;
        const char *proven = provider_check(provider, arena, &err);
        report(SUBJECT, proven, proven ? NULL : &err);
    }
    check_public_url(providers, site, arena, report);
    if (allow_list_is_empty(&providers->allowed)) {
        warn(report, "nobody may sign in until OUTBOARD_ALLOWED_USERS, _DOMAINS or _ORGS is set");
    }
}

void sign_in_check(Settings *settings, CheckReport *report) {
    Arena *arena = &settings->arena;
    Address listen = {0};
    address_parse(slice_of(settings->listen), arena, &listen, IGNORE_ERROR);
    Site site = {0};
    IdentityProviders storage = {0};
    OWNED(IdentityProviders) providers = &storage;
    Error err;
    if (!site_load(&site, settings, listen.port, arena, &err) ||
        !providers_open(providers, settings, site.url, arena, &err)) {
        report(SUBJECT, NULL, &err);
    } else if (providers->configured.count) {
        check_providers(providers, &site, arena, report);
    } else {
        fail(&err, ERR_UNTRIED,
             "no provider is set up; `outboard login` prints a link for an admin");
        report(SUBJECT, NULL, &err);
    }
}
