/* Speech to text. A scheduler asks the provider, since only schedulers hold such keys. */
#include "common/blob/collection.h"
#include "proto/messages/queries.h"
#include "services/gateway/http/authentication.h"
#include "services/gateway/routes/handlers.h"

#include <string.h>

#define TRANSCRIPTIONS_A_MINUTE 30
/* Each holds its audio in memory. */
#define TRANSCRIPTIONS_AT_ONCE 16

static bool read_media_type(Call *call, SealedAudio *out) {
    static const char *const TYPES[][2] = {
        {"audio/webm", "webm"}, {"audio/mp4", "mp4"},   {"audio/wav", "wav"},
        {"audio/mpeg", "mp3"},  {"audio/ogg", "ogg"},   {"audio/x-wav", "wav"},
        {"audio/x-m4a", "m4a"}, {"video/webm", "webm"},
    };
    Slice header = slice_of(call_header(call, "Content-Type"));
    Slice type = slice_trim(slice_split(&header, ';'));
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (slice_is_any_case(type, TYPES[i][0])) {
            out->media_type = TYPES[i][0];
            out->extension = TYPES[i][1];
            return true;
        }
    }
    call->status = 415;
    call->ctx->field = "Content-Type";
    return fail(call->err, ERR_INVALID,
                "Content-Type: must be audio/webm, audio/mp4, audio/wav, audio/mpeg or audio/ogg");
}

/* Browsers name a region too, which providers refuse. */
static bool read_language(Call *call, SealedAudio *out) {
    Slice tag = http_query(call->http, "language");
    Slice code = slice_split(&tag, '-');
    out->language = arena_lower(call->arena, code);
    if (code.len == 1 || code.len > 3 ||
        strspn(out->language, "abcdefghijklmnopqrstuvwxyz") != code.len) {
        return refuse_query(call, "language", "must be a code such as en, or en-GB");
    }
    return true;
}

static bool check_set_up(Call *call) {
    OWNED(json_t) roster = roster_read(call->gateway->queue, call->err);
    if (!roster || query_find_worker(roster, &QUERY_TRANSCRIPTION)) {
        return roster != NULL;
    }
    if (!query_find_worker(roster, &QUERY_MODEL_CHECK)) {
        return fail_transient(call->err, ERR_UNAVAILABLE, "no scheduler is running");
    }
    return fail_status(
        call, 501, ERR_UNSUPPORTED,
        "this needs ELEVENLABS_API_KEY or OUTBOARD_TRANSCRIPTION_MODEL on the schedulers");
}

static bool check_room(Call *call) {
    if (!rate_limit_costly(call, "transcriptions", TRANSCRIPTIONS_A_MINUTE)) {
        return false;
    }
    if (call->gateway->transcriptions >= TRANSCRIPTIONS_AT_ONCE) {
        return fail(call->err, ERR_RATE_LIMITED, "%d transcriptions are under way already",
                    TRANSCRIPTIONS_AT_ONCE);
    }
    return true;
}

static bool store_audio(Call *call, SealedAudio *recording) {
    SCOPED(Arena) arena = {0};
    Digest key = random_digest();
    Slice sealed = seal(&arena, &key, AUDIO_SEAL_CONTEXT, buf_slice(&call->http->message.body));
    buf_free(&call->http->message.body);
    recording->key = digest_hex(&key, call->arena);
    recording->blob = blob_save(&call->gateway->blobs, sealed, call->arena, call->err);
    return recording->blob != NULL;
}

static bool transcribe(Call *call, SealedAudio *recording) {
    Gateway *gateway = call->gateway;
    if (!http_read_body(call->http, AUDIO_MAX_BYTES)) {
        return true;
    }
    if (call->http->message.body.len == 0) {
        return fail_status(call, 422, ERR_INVALID, "the body must be the audio, and is empty");
    }
    if (!store_audio(call, recording)) {
        return false;
    }
    const Transcription *heard =
        query_ask(&gateway->queries, &QUERY_TRANSCRIPTION, recording,
                  deadline_in(TRANSCRIPTION_MS + 5 * SECOND_MS), call->arena, call->err);
    /* Should this fail, collection will take it. */
    blob_remove(&gateway->blobs, recording->blob, clock_now_ms() + HOUR_MS, &(bool){false},
                IGNORE_ERROR);
    if (!heard) {
        call->status = error_is(call->err, ERR_AUDIO_REFUSED) ? 422
                       : call->err->transient                 ? 503
                                                              : 502;
        return false;
    }
    const char *language = *heard->language ? heard->language : recording->language;
    return respond_json(
        call, 200,
        json_pack("{ss so}", "text", heard->text, "language", json_text_or_null(language)));
}

bool post_transcription(Call *call) {
    SealedAudio recording = {0};
    if (!read_media_type(call, &recording) || !read_language(call, &recording) ||
        !check_set_up(call) || !check_room(call)) {
        return false;
    }
    call->gateway->transcriptions++;
    bool answered = transcribe(call, &recording);
    call->gateway->transcriptions--;
    return answered;
}
