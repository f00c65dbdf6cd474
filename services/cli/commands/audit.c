/* A file is checked here, with no service running. The database is checked by a gateway. */
#include "common/crypto/encoding.h"
#include "common/io/file.h"
#include "services/cli/commands/commands.h"
#include "services/shared/audit/verifier.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define WHOLE_LOG_MS DAY_MS
#define READ_BYTES MIB
#define HEADS_AT_ONCE 5000

/* JSON has escaped the controls that a terminal would obey, all but those outside ASCII. */
static bool print(void *arg, Slice bytes, Error *err) {
    if (isatty(STDOUT_FILENO)) {
        show(PLAIN, bytes);
        return true;
    }
    return print_exactly(arg, bytes, err);
}

static bool export_logs(Client *client, const Options *options, Error *err) {
    const char *path = arena_printf(&client->arena, "/v1/audit/export?log=%s",
                                    url_escape(options->log, &client->arena));
    SCOPED(HttpReply) reply = {0};
    return client_send(client, path, (HttpCall){.timeout_ms = WHOLE_LOG_MS, .sink = print}, &reply,
                       err);
}

static bool read_export(const char *path, AuditLine *take, void *arg, Error *err) {
    SCOPED(AuditReader) reader = {take, arg};
    SCOPED(Fd) file = text_equal(path, "-") ? dup(STDIN_FILENO) : file_open(path, O_RDONLY, 0, err);
    if (file < 0) {
        return false;
    }
    for (bool ended = false; !ended;) {
        SCOPED(Buf) piece = {0};
        if (!fd_read(file, &piece, READ_BYTES, err) ||
            !audit_read(&reader, piece.len ? buf_slice(&piece) : S("\n"), err)) {
            return error_wrap(err, "%s", path);
        }
        ended = piece.len == 0;
    }
    return true;
}

static int64_t show_faults(const json_t *verdict) {
    const json_t *faults = json_at(verdict, "faults");
    JSON_EACH (fault, faults) {
        const char *message = json_text_at(fault, "message");
        if (*json_text_at(fault, "log")) {
            show_line(BAD, "%s: event %" PRId64 " %s", json_text_at(fault, "log"),
                      json_int_at(fault, "seq"), message);
        } else {
            show_line(BAD, "The export %s", message);
        }
    }
    return max_int(json_int_at(verdict, "fault_count"), (int64_t)json_array_size(faults));
}

static bool conclude(const json_t *verdict, int64_t other_faults, Error *err) {
    int64_t faults = show_faults(verdict) + other_faults;
    if (faults) {
        return fail(err, "audit_failed", "the audit log is not intact (faults: %" PRId64 ")",
                    faults);
    }
    show_line(GOOD, "Intact (logs: %" PRId64 ", events: %" PRId64 ")", json_int_at(verdict, "logs"),
              json_int_at(verdict, "events"));
    return true;
}

static bool find_keys(Settings *settings, Keys *out, Error *err) {
    const char *path = path_join(&settings->arena, settings->data_dir, "secrets/encryption-key");
    const char *keys = settings->encryption_key;
    keys = *keys ? keys : file_value(path, &settings->arena, IGNORE_ERROR);
    if (!keys_parse("ENCRYPTION_KEY", keys ? keys : "", &settings->arena, out, err)) {
        return false;
    }
    if (!out->count) {
        return fail(err, ERR_INVALID, "ENCRYPTION_KEY is not set, and %s cannot be read", path);
    }
    return true;
}

static bool verify_file(Settings *settings, const char *path, Error *err) {
    Keys keys;
    OWNED(Verifier) verifier = find_keys(settings, &keys, err) ? verifier_new(keys) : NULL;
    OWNED(json_t) verdict = verifier && read_export(path, verifier_take, verifier, err)
                                ? verifier_finish(verifier)
                                : NULL;
    return verdict && conclude(verdict, 0, err);
}

typedef struct {
    Client *client;
    const char *log; /* Unless it is NULL, only this log is verified. */
    json_t *heads;   /* These have yet to be sent. */
    bool whole;      /* The file's last line has been seen. */
    int64_t faults;
} Comparison;

static bool send_heads(Comparison *comparison, Error *err) {
    OWNED(json_t) verdict = client_json(comparison->client, "/v1/audit/compare",
                                        json_pack("{sO}", "heads", comparison->heads), err);
    json_array_clear(comparison->heads);
    comparison->faults += show_faults(verdict);
    return verdict != NULL;
}

static bool take_head(void *arg, Slice line, Error *err) {
    Comparison *comparison = arg;
    OWNED(json_t) row =
        slice_contains(line, S(AUDIT_EVENT_MARK)) ? NULL : json_parse(line, IGNORE_ERROR);
    comparison->whole = json_at(row, "seal") != NULL;
    if (json_at(row, "head") &&
        (!comparison->log || text_equal(comparison->log, json_text_at(row, "log")))) {
        json_array_append(comparison->heads, row);
    }
    return json_array_size(comparison->heads) < HEADS_AT_ONCE || send_heads(comparison, err);
}

static bool compare_with(Client *client, const Options *options, int64_t *faults, Error *err) {
    OWNED(json_t) heads = json_array();
    Comparison comparison = {client, options->log, heads};
    if (!read_export(options->against, take_head, &comparison, err) ||
        !send_heads(&comparison, err)) {
        return false;
    }
    *faults = comparison.faults;
    if (!comparison.whole) {
        return fail(err, ERR_INVALID, "%s is not a whole export", options->against);
    }
    return true;
}

static bool verify_database(Client *client, const Options *options, Error *err) {
    int64_t faults = 0;
    if (options->against && !compare_with(client, options, &faults, err)) {
        return false;
    }
    OWNED(json_t) body = json_pack("{so}", "log", json_text(slice_of(options->log)));
    HttpCall call = {"POST", .headers = STRINGS("Content-Type: application/json"),
                     .body = json_dump_in(&client->arena, body), .timeout_ms = WHOLE_LOG_MS};
    OWNED(json_t) verdict = client_call(client, "/v1/audit/verify", call, err);
    return verdict && conclude(verdict, faults, err);
}

bool command_audit(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    Strings words = options->words;
    bool exports = words.count == 1 && text_equal(words.items[0], "export") && !options->against;
    if (!exports && !(words.count && words.count <= 2 && text_equal(words.items[0], "verify"))) {
        return fail(err, ERR_USAGE, "the actions are `export`, `verify` and `verify FILE`");
    }
    if (words.count == 2 && (options->against || options->log)) {
        return fail(err, ERR_USAGE, "--against and --log are for the database, not for a file");
    }
    if (!invocation_load(invocation, err)) {
        return false;
    }
    if (words.count == 2) {
        return verify_file(&invocation->settings, words.items[1], err);
    }
    SCOPED(Client) client = {0};
    return client_open(&client, &invocation->settings, NULL, err) &&
           invocation_complete_ids(invocation, &client, err) &&
           (exports ? export_logs : verify_database)(&client, options, err);
}
