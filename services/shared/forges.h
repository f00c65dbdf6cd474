/* The forges besides GitHub. A repository on one is named by its URL. */
#pragma once

/* A row makes the variables NAME_URL and NAME_TOKEN. NAME_FORGE is in services/github/forges. */
#define EACH_FORGE(ROW) ROW(GITEA)

#define FORGE_AS_INDEX(name) FORGE_##name,
typedef enum {
    EACH_FORGE(FORGE_AS_INDEX) FORGE_COUNT
} ForgeIndex;

typedef struct {
    const char *url; /* It is empty unless the forge is set up. */
    const char *token;
} ForgeServer;
