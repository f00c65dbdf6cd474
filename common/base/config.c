#include "common/base/config.h"

#include "common/base/utf8.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define SECRET_FILE_MAX_BYTES (64 * KIB)

Slice config_clean(Slice value) {
    slice_take_prefix(&value, S(UTF8_BOM));
    value = slice_trim(value);
    bool quoted = value.len >= 2 && (value.data[0] == '"' || value.data[0] == '\'') &&
                  value.data[value.len - 1] == value.data[0];
    return quoted ? slice_trim((Slice){value.data + 1, value.len - 2}) : value;
}

static bool read_secret_file(const char *path, Arena *arena, Slice *out, Error *err) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return fail_errno(err, "cannot open %s", path);
    }
    char *bytes = arena_alloc(arena, SECRET_FILE_MAX_BYTES + 1);
    Slice content = {bytes, fread(bytes, 1, SECRET_FILE_MAX_BYTES + 1, file)};
    bool read = !ferror(file) || fail_errno(err, "cannot read %s", path);
    fclose(file);
    if (!read) {
        return false;
    }
    if (content.len > SECRET_FILE_MAX_BYTES) {
        return fail(err, ERR_TOO_LARGE, "%s is over %ld bytes", path, SECRET_FILE_MAX_BYTES);
    }
    if (slice_contains(content, S("\0"))) {
        return fail(err, ERR_INVALID, "%s is UTF-16 or binary; save it as UTF-8 text", path);
    }
    *out = config_clean(content);
    return out->len || fail(err, ERR_INVALID, "%s is empty", path);
}

static bool find_value(const ConfigVar *var, Arena *arena, Slice *out, Error *err) {
    *out = config_clean(slice_of(getenv(var->name)));
    const char *file_variable = arena_printf(arena, "%s_FILE", var->name);
    Slice path = config_clean(slice_of(getenv(file_variable)));
    if (!var->secret || path.len == 0) {
        return true;
    }
    if (out->len) {
        return fail(err, ERR_INVALID, "%s and %s are both set; keep one", var->name, file_variable);
    }
    return read_secret_file(arena_text(arena, path), arena, out, err) ||
           error_wrap(err, "%s", file_variable);
}

static bool check_line(const ConfigVar *var, Slice value, Error *err) {
    for (size_t i = 0; i < value.len; i++) {
        if (iscntrl((unsigned char)value.data[i])) {
            return fail(err, ERR_INVALID, "%s must be a single line", var->name);
        }
    }
    return true;
}

static bool check_url(const ConfigVar *var, Slice *value, Error *err) {
    while (slice_take_suffix(value, S("/"))) {
    }
    Slice rest = *value;
    Slice scheme = slice_split(&rest, ':');
    bool web = slice_is_any_case(scheme, "http") || slice_is_any_case(scheme, "https");
    if (!web || !slice_starts_with(rest, S("//")) || slice_contains(rest, S(" "))) {
        return fail(err, ERR_INVALID, "%s must be a URL that starts with http:// or https://",
                    var->name);
    }
    return check_line(var, *value, err);
}

static bool check_choice(const ConfigVar *var, Slice *value, Arena *arena, Error *err) {
    const char *given = arena_text(arena, *value);
    for (Slice rest = slice_of(var->choices); rest.len;) {
        *value = slice_split(&rest, ' ');
        if (slice_is_any_case(*value, given)) {
            return true;
        }
    }
    return fail(err, ERR_INVALID, "%s is \"%s\", but must be one of: %s", var->name, given,
                var->choices);
}

static bool store(const ConfigVar *var, Slice value, void *config, Arena *arena, Error *err) {
    void *field = (char *)config + var->offset;
    if (var->type == CONFIG_INT) {
        int64_t number = 0;
        if (value.len &&
            (!slice_to_int(value, &number) || number < var->min || number > var->max)) {
            return fail(err, ERR_INVALID,
                        "%s is \"%.*s\", but must be a whole number from %" PRId64 " to %" PRId64,
                        var->name, SLICE_ARG(value), var->min, var->max);
        }
        *(int64_t *)field = number;
        return true;
    }
    if (value.len && ((var->type == CONFIG_LINE && !check_line(var, value, err)) ||
                      (var->type == CONFIG_URL && !check_url(var, &value, err)) ||
                      (var->type == CONFIG_CHOICE && !check_choice(var, &value, arena, err)))) {
        return false;
    }
    *(const char **)field = arena_text(arena, value);
    return true;
}

bool config_read(const ConfigVar *var, void *config, Arena *arena, Error *err) {
    Slice value;
    return find_value(var, arena, &value, err) &&
           store(var, value.len ? value : slice_of(var->fallback), config, arena, err);
}

void config_default(const ConfigVar *var, void *config, Arena *arena) {
    REQUIRE(store(var, slice_of(var->fallback), config, arena, IGNORE_ERROR));
}
