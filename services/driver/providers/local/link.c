#include "services/driver/providers/local/link.h"

#include "common/io/file.h"
#include "common/io/mux.h"
#include "proto/messages/sandbox_jobs.h"

#include <inttypes.h>

/* The guest does next to nothing before it answers, but a sandbox can be very busy. */
#define ANSWER_MS (30 * SECOND_MS)

struct Link {
    Socket *socket;
    Buf input;
    List exchanges;
    Mux *mux;
    MuxServe *serve;
    void *serve_arg;
    bool has_streams;
    bool broken;
    Error cause;
};

/* A fiber's wait for frames about one command. */
typedef struct {
    ListNode node;
    Link *link;
    const char *id;
    const Command *command; /* takes the output frames, if not NULL */
    const GuestFrame *answer;
    Arena arena; /* holds the answer */
    Cond answered;
} Exchange;

static bool break_link(Link *link, const char *why, Error *err) {
    if (!link->broken) {
        fail(&link->cause, ERR_CLOSED, "the sandbox was lost: %s", why);
        link->broken = true;
        mux_break(link->mux, &link->cause);
        socket_on_readable(link->socket, NULL, NULL);
        LIST_EACH (exchange, &link->exchanges, Exchange, node) {
            cond_wake_all(&exchange->answered);
        }
    }
    *err = link->cause;
    return false;
}

static void route(Link *link, const GuestFrame *frame, Arena *arena) {
    LIST_EACH (exchange, &link->exchanges, Exchange, node) {
        const Command *command = exchange->command;
        if (!text_equal(exchange->id, frame->id) || exchange->answer) {
            continue;
        }
        /* A command that an earlier driver began reports before it is attached to. */
        bool unasked = !command && text_equal(frame->kind, FRAME_EXIT);
        if (!text_equal(frame->kind, FRAME_OUTPUT) && !unasked) {
            exchange->answer = frame;
            arena_absorb(&exchange->arena, arena);
            cond_wake_all(&exchange->answered);
        } else if (command && command->on_output) {
            command->on_output(command->output_arg, frame->stream, frame->data);
        }
    }
}

static void on_readable(void *arg) {
    Link *link = arg;
    Error err;
    bool sound = socket_receive(link->socket, &link->input, &err);
    for (bool more = sound; more;) {
        SCOPED(Arena) arena = {0};
        GuestFrame *frame = NULL;
        sound = guest_frame_take(&link->input, &arena, &frame, &err);
        if (frame && text_equal(frame->kind, FRAME_PACKET)) {
            sound = mux_receive(link->mux, frame->data, &err);
        } else if (frame) {
            route(link, frame, &arena);
        }
        more = frame && sound;
    }
    if (!sound) {
        break_link(link, err.message, IGNORE_ERROR);
    } else if (link->input.len == 0) {
        buf_free(&link->input);
    }
}

static void exchange_begin(Exchange *exchange, Link *link, const char *id) {
    *exchange = (Exchange){.link = link, .id = id};
    list_append(&link->exchanges, &exchange->node);
}

static void exchange_end(Exchange *exchange) {
    list_remove(&exchange->link->exchanges, &exchange->node);
    arena_free(&exchange->arena);
}
DEFINE_SCOPED(Exchange, exchange_end)

static bool await_answer(Exchange *exchange, Deadline deadline, Error *err) {
    Link *link = exchange->link;
    while (!exchange->answer && !link->broken && cond_wait(&exchange->answered, deadline, err)) {
    }
    if (!exchange->answer) {
        if (link->broken || !fiber_cancelled()) {
            break_link(link, "no answer", err);
        }
        return false;
    }
    return !text_equal(exchange->answer->kind, FRAME_FAILED) ||
           fail(err, ERR_SYSTEM, "in the sandbox: %s", exchange->answer->data.data);
}

static bool ask(Exchange *exchange, const GuestFrame *frame, Deadline deadline, Error *err) {
    arena_free(&exchange->arena);
    exchange->answer = NULL;
    guest_frame_send(exchange->link->socket, frame);
    return await_answer(exchange, deadline, err);
}

static void send_packet(void *link, Slice packet) {
    guest_frame_send(((Link *)link)->socket, &(GuestFrame){FRAME_PACKET, .data = packet});
}

static bool serve_stream(void *arg, MuxStream *stream, Slice request, Error *err) {
    const Link *link = arg;
    return link->serve ? link->serve(link->serve_arg, stream, request, err)
                       : fail_transient(err, ERR_UNAVAILABLE, "the driver is starting");
}

void link_route(Link *link, MuxServe *serve, void *arg) {
    link->serve = serve;
    link->serve_arg = arg;
}

Link *link_open(Socket *socket, int64_t epoch, Error *err) {
    Link *link = NEW(Link);
    link->socket = socket;
    link->mux = mux_new((MuxSpec){send_packet, serve_stream, link, SANDBOX_STREAMS_MAX});
    socket_on_readable(socket, on_readable, link);
    bool greeted = false;
    {
        SCOPED(Exchange) exchange;
        exchange_begin(&exchange, link, "");
        GuestFrame hello = {FRAME_HELLO, .version = GUEST_VERSION, .epoch = epoch, .streams = true};
        greeted = ask(&exchange, &hello, deadline_in(ANSWER_MS), err) &&
                  (exchange.answer->version == GUEST_VERSION ||
                   fail(err, ERR_INVALID, "the guest speaks version %" PRId64 ", not %d",
                        exchange.answer->version, GUEST_VERSION));
        link->has_streams = greeted && exchange.answer->streams;
    }
    if (!greeted) {
        link_free(STEAL(link));
    }
    return link;
}

void link_free(Link *link) {
    if (link) {
        REQUIRE(link->exchanges.count == 0);
        socket_on_readable(link->socket, NULL, NULL);
        mux_free(link->mux);
        socket_close(link->socket);
        buf_free(&link->input);
        free(link);
    }
}

bool link_alive(const Link *link) {
    return !link->broken;
}

bool link_knows(Link *link, const char *command_id, bool *known, Error *err) {
    SCOPED(Shield) shield = fiber_shield();
    SCOPED(Exchange) exchange;
    exchange_begin(&exchange, link, command_id);
    if (!ask(&exchange, &(GuestFrame){FRAME_FIND, command_id}, deadline_in(ANSWER_MS), err)) {
        return false;
    }
    *known = !text_equal(exchange.answer->kind, FRAME_UNKNOWN);
    return true;
}

void link_release(Link *link, const char *command_id) {
    guest_frame_send(link->socket, &(GuestFrame){FRAME_RELEASE, command_id});
}

static bool send_input(Link *link, const char *id, Slice bytes, Error *err) {
    for (; bytes.len; bytes = slice_skip(bytes, GUEST_CHUNK_BYTES)) {
        guest_frame_send(link->socket, &(GuestFrame){FRAME_INPUT, id,
                                                     .data = slice_head(bytes, GUEST_CHUNK_BYTES)});
        if (!socket_flush(link->socket, deadline_in(ANSWER_MS), err)) {
            return !fiber_cancelled() && break_link(link, err->message, err);
        }
    }
    return true;
}

/* All of it is there before the command starts, so a crash of ours cannot pass for its end. */
static bool upload(Link *link, const Command *command, Error *err) {
    if (!send_input(link, command->id, command->input, err)) {
        return false;
    }
    for (bool more = command->input_fd; more;) {
        SCOPED(Buf) chunk = {0};
        if (!fd_read(command->input_fd, &chunk, GUEST_CHUNK_BYTES, err) ||
            !send_input(link, command->id, buf_slice(&chunk), err)) {
            return false;
        }
        more = chunk.len > 0;
    }
    return true;
}

static bool await_exit(Exchange *exchange, const Command *command, Error *err) {
    GuestFrame run = {FRAME_RUN, command->id, .command = command->spec};
    if (ask(exchange, &run, deadline_in(command->spec.timeout_ms + ANSWER_MS), err)) {
        return true;
    }
    if (!error_is(err, ERR_CANCELLED) || !*command->kill_on_cancel) {
        return false;
    }
    SCOPED(Shield) shield = fiber_shield();
    return ask(exchange, &(GuestFrame){FRAME_KILL, command->id}, deadline_in(ANSWER_MS), err);
}

static bool kept_is_sound(const Kept *kept, const CommandSpec *spec) {
    int64_t len = (int64_t)(kept->head.len + kept->tail.len);
    return len <= spec->keep_bytes && len <= kept->total_bytes;
}

static bool exit_is_sound(const GuestFrame *frame, const CommandSpec *spec) {
    const CommandExit *exit = &frame->exit;
    bool ending = text_equal(exit->ending, ENDING_EXITED) ||
                  text_equal(exit->ending, ENDING_TIMED_OUT) ||
                  text_equal(exit->ending, ENDING_CANCELLED);
    return text_equal(frame->kind, FRAME_EXIT) && ending && exit->code >= 0 &&
           exit->code <= UINT8_MAX && kept_is_sound(&exit->out, spec) &&
           kept_is_sound(&exit->err, spec);
}

static bool download(Exchange *exchange, const Command *command, int64_t total_bytes, Error *err) {
    for (int64_t offset = 0; offset < total_bytes;) {
        GuestFrame read = {FRAME_READ, command->id, .offset = offset};
        if (!ask(exchange, &read, deadline_in(ANSWER_MS), err)) {
            return false;
        }
        Slice chunk = slice_head(exchange->answer->data, (size_t)(total_bytes - offset));
        if (chunk.len == 0) {
            return fail(err, ERR_SYSTEM, "the sandbox could not keep all of a command's output");
        }
        if (!command->sink(command->sink_arg, chunk, err)) {
            return false;
        }
        offset += (int64_t)chunk.len;
    }
    return true;
}

bool link_run(Link *link, const Command *command, Arena *arena, CommandExit *out, Error *err) {
    SCOPED(Exchange) exchange;
    exchange_begin(&exchange, link, command->id);
    if (!upload(link, command, err)) {
        return false;
    }
    exchange.command = command;
    if (!await_exit(&exchange, command, err)) {
        return false;
    }
    if (!exit_is_sound(exchange.answer, &command->spec)) {
        return break_link(link, "it reported nonsense", err);
    }
    CommandExit exit = exchange.answer->exit;
    arena_absorb(arena, &exchange.arena);
    exchange.command = NULL;
    int64_t limit = command->spec.spool_bytes;
    if (limit && exit.out.total_bytes > limit) {
        return fail(err, ERR_TOO_LARGE, "it is over the limit of %" PRId64 " MiB", limit / MIB);
    }
    if (limit && exit.code == 0 && !download(&exchange, command, exit.out.total_bytes, err)) {
        return false;
    }
    *out = exit;
    return true;
}

Socket *link_stream(Link *link, const StreamRequest *request, Error *err) {
    if (!link->has_streams) {
        fail(err, ERR_UNSUPPORTED,
             "this sandbox was started by an older release, which has no previews or terminals; "
             "hibernate the session, and it will wake with them");
        return NULL;
    }
    SCOPED(Buf) bytes = {0};
    wire_encode(&bytes, &WIRE_STREAM_REQUEST, request);
    return mux_open(link->mux, buf_slice(&bytes), NULL, deadline_in(ANSWER_MS), err);
}
