#include "services/driver/providers/provider.h"

static const Provider *const PROVIDERS[] = {&LOCAL_PROVIDER, &VERCEL_PROVIDER};

const Provider *provider_named(const char *name) {
    for (size_t i = 0;; i++) {
        REQUIRE(i < COUNT_OF(PROVIDERS));
        if (text_equal(PROVIDERS[i]->name, name)) {
            return PROVIDERS[i];
        }
    }
}
