/*
 * Reads typed arguments from a JSON object, which is a request's body or an automation's payload. A
 * null counts as absent, and a refusal names the field.
 */
#pragma once

#include "services/gateway/core/context.h"

typedef struct {
    Context *ctx;
    json_t *json;
} Fields;

typedef struct {
    int64_t min;
    int64_t max;
} Range;

/* Returns NULL if it is absent. */
json_t *field_at(Fields fields, const char *name);
/* Refuses any field that is not among `known`, which are separated by spaces. */
bool fields_check_known(Fields fields, const char *known);

/* The text is empty if it is absent, unless it is `required`. */
bool field_text(Fields fields, const char *name, bool required, size_t max_bytes, Slice *out);
/* Does the same for a text that may hold no NUL. */
bool field_string(Fields fields, const char *name, bool required, size_t max_bytes,
                  const char **out);
/* Makes the checks of field_text on a text that has come in another way. */
bool argument_check_text(Context *ctx, const char *name, bool required, size_t max_bytes,
                         Slice text);

/* These leave `*out` alone if the field is absent. `choices` are separated by spaces. */
bool field_flag(Fields fields, const char *name, bool *out);
bool field_int(Fields fields, const char *name, Range range, int64_t *out);
bool field_choice(Fields fields, const char *name, const char *choices, const char **out);

/* Copies a list of at most `max` strings without NUL, which may be NULL. It sets no error. */
bool strings_read(Arena *arena, const json_t *list, size_t max, Strings *out);

/* Reads `provider`, which is empty for any. */
bool field_provider(Fields fields, const char **out);
/* Reads `callback_url`. Where it leads is checked when it is called. */
bool field_callback_url(Fields fields, const char **out);

#define PERSON_NAME_MAX_BYTES 200
#define EXPIRY_MAX_S (36600 * DAY_MS / SECOND_MS)

/* These leave `*out` alone if the field is absent. `expires_in_s` is turned into a time. */
bool field_role(Fields fields, Role *out);
bool field_expiry(Fields fields, int64_t max_s, int64_t *out_ms);

typedef struct {
    const char *id; /* It is NULL if the field is absent. */
    const char *name;
    Role role;
    bool is_person;
} NamedUser;

/* Finds the user that the field `user` names. */
bool field_user(Fields fields, bool required, NamedUser *out);
