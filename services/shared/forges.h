/* The forges besides GitHub. A repository on one is named by its URL. */
#pragma once

/*
 * A row is ROW(NAME, id, pull_path). It makes the variables NAME_URL and NAME_TOKEN, and
 * NAME_FORGE is in services/github/forges. The id is stored: it names the source of the forge's
 * threads, and begins its keys and logins. In a pull request's URL, `pull_path` precedes the
 * number.
 */
#define EACH_FORGE(ROW) ROW(GITEA, "gitea", "/pulls/")

#define FORGE_AS_INDEX(name, ...) FORGE_##name,
typedef enum {
    EACH_FORGE(FORGE_AS_INDEX) FORGE_COUNT
} ForgeIndex;

typedef struct {
    const char *url; /* It is empty unless the forge is set up. */
    const char *token;
} ForgeServer;
