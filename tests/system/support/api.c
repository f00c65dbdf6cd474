#include "tests/system/support/api.h"

#include "tests/system/support/transcript.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct EventStream {
    FILE *input;
};

static size_t gather(char *data, size_t size, size_t count, void *into) {
    buf_add(into, (Slice){data, size * count});
    return size * count;
}

Response request(const char *method, const char *url, Strings headers, const char *body) {
    cr_assert(slice_starts_with(slice_of(url), S("http://127.0.0.1:")), "%s is not on loopback",
              url);
    SCOPED(Buf) head = {0};
    SCOPED(Buf) content = {0};
    struct curl_slist *list = NULL;
    EACH (header, headers) {
        list = curl_slist_append(list, *header);
    }
    CURL *easy = curl_easy_init();
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, list);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, 2 * PATIENCE_MS);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, gather);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, &head);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, gather);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &content);
    if (body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body);
    }
    long status = 0;
    if (curl_easy_perform(easy) == CURLE_OK) {
        curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    }
    curl_easy_cleanup(easy);
    curl_slist_free_all(list);
    Response response = {(int)status, arena_text(&test_arena, buf_slice(&head)),
                         arena_copy(&test_arena, buf_slice(&content)),
                         keep(json_parse(buf_slice(&content), IGNORE_ERROR))};
    transcript_add(method, url, headers, body, &response);
    return response;
}

Response api_with(const char *method, const char *path, Strings headers, const char *body) {
    Strings all = STRINGS(fmt("Authorization: Bearer %s", stack.token), "Accept: application/json",
                          "Content-Type: application/json");
    strings_extend(&test_arena, &all, headers);
    return request(method, fmt("%s%s", stack.url, path), all, body);
}

Response api(const char *method, const char *path, const char *body) {
    return api_with(method, path, NOTHING, body);
}

static bool answered(const char *path, Response *out) {
    *out = api("GET", path, NULL);
    return out->status != 0 && out->status != 503;
}

json_t *api_get(const char *path) {
    Response response;
    WAIT_UNTIL(answered(path, &response));
    cr_assert(response.status == 200, "GET %s: %d %s", path, response.status, response.body.data);
    return response.json;
}

static const char *create(const char *path, const char *body, int status, const char *field) {
    Response response = api("POST", path, body);
    cr_assert(response.status == status, "POST %s: %d %s", path, response.status,
              response.body.data);
    return json_text_at(response.json, field);
}

const char *session_new(const char *body) {
    return create("/v1/sessions", body, 201, "id");
}

const char *message_send(const char *session, const char *text) {
    return create(fmt("/v1/sessions/%s/messages", session),
                  dump(keep(json_pack("{ss}", "text", text))), 202, "run_id");
}

const char *exec_start(const char *session, const char *command) {
    return create(fmt("/v1/sessions/%s/exec", session),
                  dump(keep(json_pack("{ss}", "command", command))), 202, "run_id");
}

void run_cancel(const char *run) {
    create(fmt("/v1/runs/%s/cancel", run), "", 202, "run_id");
}

json_t *run_wait(const char *run) {
    json_t *state = api_get(fmt("/v1/runs/%s?wait=90", run));
    cr_assert(json_is_string(json_at(state, "finished_at")), "it has not finished: %s",
              dump(state));
    return state;
}

json_t *run_result(const char *run) {
    json_t *state = run_wait(run);
    cr_assert(text_equal(json_text_at(state, "status"), "succeeded"), "%s", dump(state));
    return json_at(state, "result");
}

const char *exec_ok(const char *session, const char *command) {
    json_t *result = run_result(exec_start(session, command));
    cr_assert(json_int_at(result, "exit_code") == 0, "%s: %.2000s", command, dump(result));
    return arena_text(&test_arena, slice_trim(json_slice_at(result, "stdout")));
}

json_t *events_of(const char *session, const char *type) {
    json_t *all = json_at(api_get(fmt("/v1/sessions/%s/events", session)), "events");
    json_t *chosen = keep(json_array());
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *event = json_array_get(all, i);
        if (!type || text_equal(json_text_at(event, "type"), type)) {
            json_array_append(chosen, event);
        }
    }
    return chosen;
}

/* False if the stream ends before the line does. */
static bool read_line(EventStream *stream, Slice *out) {
    OWNED(char) line = NULL;
    size_t capacity = 0;
    ssize_t len = getline(&line, &capacity, stream->input);
    if (len <= 0 || line[len - 1] != '\n') {
        cr_assert(feof(stream->input) || errno == ECONNRESET, "the stream fell silent");
        return false;
    }
    *out = arena_copy(&test_arena, slice_trim(slice_of(line)));
    return true;
}

static Slice next_line(EventStream *stream) {
    Slice line = S("");
    cr_assert(read_line(stream, &line), "the stream ended");
    return line;
}

static EventStream *open_events(const char *path, const char *headers) {
    int64_t port = 0;
    cr_assert(slice_to_int(slice_of(strrchr(stack.url, ':') + 1), &port));
    struct sockaddr_in gateway = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = PATIENCE_MS / SECOND_MS};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    cr_assert(connect(fd, (struct sockaddr *)&gateway, sizeof gateway) == 0);
    dprintf(fd, "GET %s HTTP/1.1\r\nHost: gateway\r\n%s\r\n", path, headers);
    EventStream *stream = arena_alloc(&test_arena, sizeof(EventStream));
    stream->input = fdopen(fd, "r");
    cr_assert(slice_is(next_line(stream), "HTTP/1.1 200 OK"));
    while (next_line(stream).len) {
    }
    return stream;
}

EventStream *stream_open(const char *session, int64_t last_id) {
    return open_events(fmt("/v1/sessions/%s/events", session),
                       fmt("Authorization: Bearer %s\r\n%s", stack.token,
                           last_id ? fmt("Last-Event-ID: %" PRId64 "\r\n", last_id) : ""));
}

EventStream *stream_open_at(const char *path, const char *token) {
    return open_events(path, token ? fmt("Authorization: Bearer %s\r\n", token) : "");
}

void stream_await_end(EventStream *stream) {
    for (Deadline patience = deadline_in(PATIENCE_MS); fgetc(stream->input) != EOF;) {
        cr_assert(deadline_left_ms(patience) > 0, "the stream is still open");
    }
    cr_assert(feof(stream->input), "the stream fell silent, but was not closed");
    stream_close(stream);
}

json_t *stream_try_next(EventStream *stream) {
    int64_t id = 0;
    Slice name = S("");
    for (Deadline patience = deadline_in(PATIENCE_MS);;) {
        cr_assert(deadline_left_ms(patience) > 0, "only heartbeats came");
        Slice line;
        if (!read_line(stream, &line)) {
            return NULL;
        }
        if (slice_take_prefix(&line, S("id: "))) {
            cr_assert(slice_to_int(line, &id));
        } else if (slice_take_prefix(&line, S("event: "))) {
            name = line;
        } else if (slice_take_prefix(&line, S("data: "))) {
            json_t *event = keep(json_parse(line, IGNORE_ERROR));
            cr_assert(json_int_at(event, "seq") == id &&
                      slice_equal(json_slice_at(event, "type"), name));
            transcript_add_event(event);
            return event;
        }
    }
}

json_t *stream_next(EventStream *stream) {
    json_t *event = stream_try_next(stream);
    cr_assert(event, "the stream ended");
    return event;
}

json_t *stream_until(EventStream *stream, const char *type) {
    json_t *event = stream_next(stream);
    while (!text_equal(json_text_at(event, "type"), type)) {
        event = stream_next(stream);
    }
    return event;
}

void stream_close(EventStream *stream) {
    fclose(stream->input);
}

const char *session_do(const char *session, const char *action, const char *body) {
    Response response = api("POST", fmt("/v1/sessions/%s/%s", session, action), body);
    cr_assert(response.status == 202, "%s: %.*s", action, SLICE_ARG(response.body));
    return json_text_at(response.json, "run_id");
}

const char *sandbox_state(const char *session) {
    return json_text_at(api_get(fmt("/v1/sessions/%s", session)), "sandbox.state");
}

const char *driver_of(const char *session) {
    json_t *starts = events_of(session, "sandbox.started");
    return json_text_at(json_array_get(starts, json_array_size(starts) - 1), "data.driver");
}
