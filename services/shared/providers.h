/* Where sandboxes can run. */
#pragma once

/* Each one's name in SANDBOX_PROVIDER, and its Provider in services/driver/providers. */
#define EACH_PROVIDER(ROW)       \
    ROW("local", LOCAL_PROVIDER) \
    ROW("vercel", VERCEL_PROVIDER)

#define PROVIDER_AS_WORD(name, provider) " " name
/* Separated by spaces. */
#define PROVIDER_NAMES (&EACH_PROVIDER(PROVIDER_AS_WORD)[1])
