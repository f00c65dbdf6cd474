#include "services/cli/saved_login.h"

#include "common/base/json.h"
#include "common/io/file.h"

static const char *folder_of(Arena *arena) {
    const char *shared = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    return text_empty(shared)
               ? path_join(arena, text_empty(home) ? "/nonexistent" : home, ".config/outboard")
               : path_join(arena, shared, "outboard");
}

const char *saved_login_path(Arena *arena) {
    return path_join(arena, folder_of(arena), "login.json");
}

bool saved_login_write(const char *url, const char *token, Error *err) {
    SCOPED(Arena) arena = {0};
    OWNED(json_t) login =
        json_pack("{so so}", "url", json_text(slice_of(url)), "token", json_text(slice_of(token)));
    return folder_make(folder_of(&arena), 0700, err) &&
           file_replace(saved_login_path(&arena), json_dump_in(&arena, login), 0600,
                        FILE_SURVIVES_POWER_LOSS, err);
}

bool saved_login_apply(Settings *settings, Error *err) {
    Arena *arena = &settings->arena;
    const char *path = saved_login_path(arena);
    bool chosen = *settings->url ? *settings->token : !text_empty(getenv("OUTBOARD_DATA_DIR"));
    if (chosen || !path_stat(path, NULL)) {
        return true;
    }
    SCOPED(Buf) text = {.limit = 64 * KIB};
    if (!file_read(path, &text, err)) {
        return false;
    }
    OWNED(json_t) login = json_parse(buf_slice(&text), IGNORE_ERROR);
    Slice url = json_slice_at(login, "url");
    Slice token = json_slice_at(login, "token");
    if (!url.len || !token.len || !slice_is_word(token, "_-")) {
        return fail(err, ERR_INVALID,
                    "%s is damaged; run `outboard login URL` or `outboard logout`", path);
    }
    if (!*settings->url || slice_is(url, settings->url)) {
        settings->url = arena_text(arena, url);
        settings->token = *settings->token ? settings->token : arena_text(arena, token);
    }
    return true;
}
