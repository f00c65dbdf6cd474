#include "services/driver/tools/skill_file.h"

#include "common/base/yaml.h"

#include <ctype.h>
#include <string.h>

#define DESCRIPTION_MAX_BYTES (2 * KIB)
#define HINT_MAX_BYTES 200
#define FRONT_MATTER_MAX_BYTES (16 * KIB)
#define NO_BREAK_SPACE "\xC2\xA0" /* Text from a web page has these. */
#define PLACEHOLDER "$ARGUMENTS"

Slice text_of_file(Slice file, Arena *arena) {
    SCOPED(Buf) text = {0};
    SCOPED(Buf) repaired = {0};
    if (!utf8_from_file(&text, file)) {
        for (Slice rest = file; rest.len;) {
            utf8_repair(&repaired, slice_split(&rest, '\0'));
        }
        buf_clear(&text);
        utf8_from_file(&text, buf_slice(&repaired));
    }
    return arena_copy(arena, buf_slice(&text));
}

static bool is_fence(Slice line) {
    return slice_starts_with(line, S("---")) && slice_count(line, S("-")) == slice_trim(line).len;
}

/* Leaves the body in `text`. */
static bool take_front_matter(Slice *text, Slice *out, Error *err) {
    *text = slice_trim(*text);
    if (!is_fence(slice_split(text, '\n'))) {
        return fail(err, ERR_INVALID, "it does not begin with front matter between --- lines");
    }
    Slice all = *text;
    while (text->len && all.len - text->len < FRONT_MATTER_MAX_BYTES) {
        *out = slice_head(all, all.len - text->len);
        Slice line = slice_split(text, '\n');
        if (is_fence(line) || slice_is(line, "...")) {
            return true;
        }
    }
    return fail(err, ERR_INVALID, "its front matter has no closing --- line in its first %ld KiB",
                FRONT_MATTER_MAX_BYTES / KIB);
}

static bool is_quoted(Slice value) {
    return value.len > 1 && strchr("\"'", value.data[0]) &&
           value.data[0] == value.data[value.len - 1];
}

/*
 * People write `description: Use when: ...` and `argument-hint: [a] [b]`, and indent with tabs,
 * none of which is YAML. This makes each such value a folded block, which may hold anything.
 */
static void fold_values(Slice yaml, Buf *out) {
    while (yaml.len) {
        Slice line = slice_split(&yaml, '\n');
        Slice value = line;
        Slice key = slice_split(&value, ':');
        value = slice_trim(value);
        if (line.len && isspace((unsigned char)line.data[0])) {
            buf_printf(out, "  %.*s\n", SLICE_ARG(slice_trim(line)));
        } else if (slice_is_word(key, "-_") && value.len && !strchr("|>", value.data[0])) {
            value = is_quoted(value) ? (Slice){value.data + 1, value.len - 2} : value;
            buf_printf(out, "%.*s: >-\n  %.*s\n", SLICE_ARG(key), SLICE_ARG(slice_trim(value)));
        } else {
            buf_printf(out, "%.*s\n", SLICE_ARG(line));
        }
    }
}

/* Finds it in any letter case, and with underscores for hyphens. */
static const json_t *field(json_t *fields, const char *wanted) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (fields, name, value) {
        size_t i = 0;
        while (name[i] && wanted[i] == (name[i] == '_' ? '-' : tolower((unsigned char)name[i]))) {
            i++;
        }
        if (!name[i] && !wanted[i]) {
            return value;
        }
    }
    return NULL;
}

static json_t *read_fields(Slice yaml, Error *err) {
    SCOPED(Buf) source = {0};
    buf_add_byte(&source, '\n'); /* This makes the line numbers the file's. */
    for (size_t at; (at = slice_find(yaml, S(NO_BREAK_SPACE))) != NOT_FOUND;) {
        buf_printf(&source, "%.*s ", SLICE_ARG(slice_head(yaml, at)));
        yaml = slice_skip(yaml, at + strlen(NO_BREAK_SPACE));
    }
    buf_add(&source, yaml);
    OWNED(json_t) strict = yaml_to_json(buf_slice(&source), err);
    if (json_is_string(field(strict, "description")) &&
        !json_is_array(field(strict, "argument-hint"))) {
        return STEAL(strict);
    }
    SCOPED(Buf) folded = {0};
    fold_values(buf_slice(&source), &folded);
    json_t *lenient = yaml_to_json(buf_slice(&folded), IGNORE_ERROR);
    if (!lenient && !strict && slice_trim(buf_slice(&source)).len) {
        error_prefix(err, "its front matter is not YAML");
        return NULL;
    }
    return lenient ? lenient : strict ? STEAL(strict) : json_object();
}

static const char *one_line(const json_t *value, size_t max_bytes, Arena *arena) {
    SCOPED(Buf) line = {0};
    Slice text = slice_trim(json_slice_at(value, ""));
    for (size_t i = 0; i < text.len; i++) {
        bool blank = (unsigned char)text.data[i] <= ' ';
        if (!blank || !slice_ends_with(buf_slice(&line), S(" "))) {
            buf_add(&line, blank ? S(" ") : (Slice){text.data + i, 1});
        }
    }
    return arena_text(arena, utf8_head(buf_slice(&line), max_bytes));
}

static bool says(const json_t *value, bool truth) {
    Slice word = slice_trim(json_slice_at(value, ""));
    return truth ? json_is_true(value) || slice_is_any_case(word, "true") ||
                       slice_is_any_case(word, "yes")
                 : json_is_false(value) || slice_is_any_case(word, "false") ||
                       slice_is_any_case(word, "no");
}

/* Returns it in lower case with hyphens for spaces, or NULL if it could not follow a slash. */
static const char *clean_name(Slice typed, Arena *arena) {
    Slice name = arena_copy(arena, slice_trim(typed));
    for (char *at = (char *)name.data; *at; at++) {
        *at = (char)(*at == ' ' ? '-' : tolower((unsigned char)*at));
    }
    bool valid = name.len && name.len <= SKILL_NAME_MAX_BYTES && slice_is_word(name, "-_.:") &&
                 isalnum((unsigned char)name.data[0]);
    return valid ? name.data : NULL;
}

static Slice folder_name(const char *path) {
    Slice folder = {0};
    for (Slice rest = slice_of(path); slice_contains(rest, S("/"));) {
        folder = slice_split(&rest, '/');
    }
    return folder;
}

static bool describe(Skill *skill, json_t *fields, Arena *arena, Error *err) {
    const char *description = one_line(field(fields, "description"), DESCRIPTION_MAX_BYTES, arena);
    const char *name = clean_name(json_slice_at(field(fields, "name"), ""), arena);
    name = name ? name : clean_name(folder_name(skill->path), arena);
    if (!*description) {
        return fail(err, ERR_INVALID, "its front matter has no `description`");
    }
    if (!name) {
        return fail(err, ERR_INVALID, "its `name` must be 1 to %d letters, digits or hyphens",
                    SKILL_NAME_MAX_BYTES);
    }
    skill->name = name;
    skill->description = description;
    skill->argument_hint = one_line(field(fields, "argument-hint"), HINT_MAX_BYTES, arena);
    skill->hidden_from_model = says(field(fields, "disable-model-invocation"), true);
    skill->hidden_from_users = says(field(fields, "user-invocable"), false);
    return true;
}

Slice skill_parse(Skill *skill, Slice text, Arena *arena) {
    Slice yaml;
    Error err;
    OWNED(json_t) fields = take_front_matter(&text, &yaml, &err) ? read_fields(yaml, &err) : NULL;
    if (!fields || !describe(skill, fields, arena, &err)) {
        skill->fault = arena_text(arena, slice_of(err.message));
    }
    return slice_trim(text);
}

void skill_expand(Slice body, Slice arguments, Buf *out) {
    bool placed = slice_contains(body, S(PLACEHOLDER));
    for (size_t at; (at = slice_find(body, S(PLACEHOLDER))) != NOT_FOUND;) {
        buf_add(out, slice_head(body, at));
        buf_add(out, arguments);
        body = slice_skip(body, at + strlen(PLACEHOLDER));
    }
    buf_add(out, body);
    if (arguments.len && !placed) {
        buf_add_text(out, "\n\nArguments: ");
        buf_add(out, arguments);
    }
}
