#include "services/github/forges/github/checks.h"

#include "common/base/utf8.h"
#include "services/github/forges/github/job_log.h"
#include "services/github/forges/statuses.h"

#include <inttypes.h>

#define FAILURES_SHOWN_MAX 5
#define ANNOTATIONS_MAX 30
#define NOTE_MAX_BYTES KIB
#define LOG_MS MINUTE_MS

static const char *state_of(const json_t *run) {
    const char *conclusion = json_text_at(run, "conclusion");
    if (!text_equal(json_text_at(run, "status"), "completed")) {
        return "pending";
    }
    if (text_equal(conclusion, "neutral") || text_equal(conclusion, "skipped")) {
        return "skipped";
    }
    return text_equal(conclusion, "success") ? "passed" : "failed";
}

static json_t *runs_of(const Rest *rest, const char *commit, Error *err) {
    return rest_list(rest, REPO_PATH(rest, "/commits/%s/check-runs", commit), "check_runs", err);
}

bool github_checks(const Rest *rest, const char *commit, PullChecks *out, Error *err) {
    OWNED(json_t) runs = runs_of(rest, commit, err);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        *ARRAY_PUSH(rest->arena, out) = (PullCheck){forge_text_at(rest, run, "name"), state_of(run),
                                                    forge_text_at(rest, run, "html_url")};
    }
    return runs && statuses_read(rest, commit, out, err);
}

/* Whole lines, so that no part of a secret is left for the redactor to miss. */
static void add_note(Buf *out, Slice note) {
    Slice kept = slice_head(note, NOTE_MAX_BYTES);
    while (kept.len && kept.len < note.len && note.data[kept.len] != '\n' &&
           note.data[kept.len] != ' ') {
        kept.len--;
    }
    buf_printf(out, "%.*s\n", SLICE_ARG(kept));
}

static void add_annotations(const Rest *rest, int64_t id, Buf *out) {
    SCOPED(RestReply) reply = {0};
    rest_get(
        rest,
        REPO_PATH(rest, "/check-runs/%" PRId64 "/annotations?per_page=%d", id, ANNOTATIONS_MAX),
        &reply, IGNORE_ERROR);
    for (size_t i = 0; i < min_size(json_array_size(reply.body), ANNOTATIONS_MAX); i++) {
        const json_t *note = json_array_get(reply.body, i);
        buf_printf(out, "%.300s:%" PRId64 ": %.20s: ", json_text_at(note, "path"),
                   json_int_at(note, "start_line"), json_text_at(note, "annotation_level"));
        add_note(out, json_slice_at(note, "message"));
    }
}

/* The link is signed, and on another host, which gets no credential. */
static void add_log(const Rest *rest, int64_t id, Buf *out) {
    SCOPED(RestReply) link = {0};
    rest_get(rest, REPO_PATH(rest, "/actions/jobs/%" PRId64 "/logs", id), &link, IGNORE_ERROR);
    SCOPED(JobLog) log = {0};
    SCOPED(HttpReply) reply = {0};
    HttpCall call = {
        .url = link.location, .timeout_ms = LOG_MS, .sink = job_log_feed, .sink_arg = &log};
    if (!link.location || !http_call(rest->http, &call, &reply, IGNORE_ERROR)) {
        return;
    }
    Slice excerpt = job_log_excerpt(&log);
    if (excerpt.len) {
        buf_printf(out, "Its log, up to the failure:\n");
        buf_add(out, excerpt);
    }
}

bool github_failures(const Rest *rest, const char *commit, Buf *out, Error *err) {
    OWNED(json_t) runs = runs_of(rest, commit, err);
    int shown = 0;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        if (!text_equal(state_of(run), "failed")) {
            continue;
        }
        buf_printf(out, "\n## %.200s: %.30s\n", json_text_at(run, "name"),
                   json_text_at(run, "conclusion"));
        if (shown++ < FAILURES_SHOWN_MAX) {
            add_note(out, json_slice_at(run, "output.summary"));
            add_annotations(rest, json_int_at(run, "id"), out);
            if (text_equal(json_text_at(run, "app.slug"), "github-actions")) {
                add_log(rest, json_int_at(run, "id"), out);
            }
        }
    }
    /* A token may be let to see only one of the two kinds. */
    return (runs || !err->transient) &&
           (statuses_failures(rest, commit, out, err) || (runs && !err->transient));
}
