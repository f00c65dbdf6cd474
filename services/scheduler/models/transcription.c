#include "services/scheduler/models/transcription.h"

#include "proto/messages/queries.h"

#define ELEVENLABS "elevenlabs/"
#define SEAL_OVERHEAD_MAX_BYTES KIB
#define TEXT_MAX_BYTES (512 * KIB)
#define LANGUAGE_MAX_BYTES 32

typedef struct {
    Model model; /* Only its id, and its endpoint's key and headers, are set. */
    const char *url;
    const char *model_field;
    const char *language_field; /* The reply names the language in the same field. */
    const char *option[2];      /* This is one more field, and its value. */
} Transcriber;

const char *transcription_model(const Settings *settings) {
    return *settings->transcription_model || !*settings->elevenlabs_api_key
               ? settings->transcription_model
               : ELEVENLABS "scribe_v2";
}

static bool choose(const Settings *settings, Arena *arena, Transcriber *out, Error *err) {
    Slice name = slice_of(transcription_model(settings));
    if (slice_take_prefix(&name, S(ELEVENLABS))) {
        const char *key = settings->elevenlabs_api_key;
        *out = (Transcriber){{.id = name.data, .endpoint.key = key},
                             arena_printf(arena, "%s/v1/speech-to-text", settings->elevenlabs_url),
                             "model_id",
                             "language_code",
                             {"tag_audio_events", "false"}};
        strings_add(arena, &out->model.endpoint.headers,
                    arena_printf(arena, "xi-api-key: %s", key));
        return *key || fail(err, ERR_MISCONFIGURED, "needs ELEVENLABS_API_KEY, which is not set");
    }
    Model model;
    if (!model_resolve(name.data, settings, arena, &model, err)) {
        return false;
    }
    if (model.endpoint.host) {
        return fail(err, ERR_MISCONFIGURED,
                    "%s cannot be used: Outboard asks no cloud to transcribe", model.name);
    }
    *out = (Transcriber){model,
                         arena_printf(arena, "%s/audio/transcriptions", model.endpoint.base_url),
                         "model",
                         "language",
                         {"response_format", "json"}};
    return model.dialect->transcribes ||
           fail(err, ERR_MISCONFIGURED, "the %s API does not transcribe", model.dialect->name);
}

bool transcription_check(const Settings *settings, Error *err) {
    SCOPED(Arena) arena = {0};
    Transcriber transcriber;
    return !*transcription_model(settings) ||
           (choose(settings, &arena, &transcriber, err) &&
            (*transcriber.model.id || fail(err, ERR_MISCONFIGURED, "must be PROVIDER/ID"))) ||
           error_wrap(err, "OUTBOARD_TRANSCRIPTION_MODEL");
}

static void add_field(Buf *form, const char *boundary, const char *name, const char *value) {
    if (*value) {
        buf_printf(form, "--%s\r\nContent-Disposition: form-data; name=\"%s\"\r\n\r\n%s\r\n",
                   boundary, name, value);
    }
}

static bool add_audio(Buf *form, const char *boundary, const SealedAudio *recording,
                      const BlobStore *blobs, Error *err) {
    SCOPED(Arena) arena = {0};
    SCOPED(Buf) sealed = {.limit = AUDIO_MAX_BYTES + SEAL_OVERHEAD_MAX_BYTES};
    Digest key;
    Slice audio;
    if (!blobs) {
        return fail(err, ERR_MISCONFIGURED, "the scheduler does not reach the blob store");
    }
    if (!key_parse(slice_of(recording->key), &key, err) ||
        !blob_load(blobs, recording->blob, &sealed, err) ||
        !unseal(&arena, (Keys){&key, 1}, AUDIO_SEAL_CONTEXT, buf_slice(&sealed), &audio, err)) {
        return false;
    }
    buf_printf(form,
               "--%s\r\nContent-Disposition: form-data; name=\"file\"; filename=\"audio.%s\"\r\n"
               "Content-Type: %s\r\n\r\n",
               boundary, recording->extension, recording->media_type);
    buf_add(form, audio);
    buf_printf(form, "\r\n--%s--\r\n", boundary);
    return true;
}

static bool explain(const Transcriber *transcriber, int status, const json_t *body, Error *err) {
    const char *words = json_text_at(json_array_get(json_at(body, "detail"), 0), "msg");
    EACH (path, STRINGS("error.message", "detail.message", "detail", "error")) {
        words = *words ? words : json_text_at(body, *path);
    }
    bool of_audio = status == 400 || status == 413 || status == 415 || status == 422;
    error_set(err, of_audio ? ERR_AUDIO_REFUSED : "transcription_failed",
              status == 429 || status >= 500, "the provider answered HTTP %d%s%s", status,
              *words ? ": " : "", words);
    refusal_scrub(&transcriber->model, err);
    return false;
}

/* A field of a message holds no NUL. */
static const char *text_at(const json_t *body, const char *path, size_t max_bytes, Arena *arena) {
    Slice text = slice_trim(slice_of(json_text_at(body, path)));
    return arena_text(arena, utf8_head(text, max_bytes));
}

bool transcription_answer(void *service, const void *request, Arena *arena, void *result,
                          Error *err) {
    const ModelCaller *caller = service;
    const SealedAudio *recording = request;
    Transcriber transcriber;
    if (!choose(caller->settings, arena, &transcriber, err)) {
        return false;
    }
    const char *boundary = id_make(arena, "boundary", random_digest());
    SCOPED(Buf) form = {0};
    add_field(&form, boundary, transcriber.model_field, transcriber.model.id);
    add_field(&form, boundary, transcriber.language_field, recording->language);
    add_field(&form, boundary, transcriber.option[0], transcriber.option[1]);
    if (!add_audio(&form, boundary, recording, caller->blobs, err)) {
        return false;
    }
    HttpCall call = {"POST", transcriber.url, .body = buf_slice(&form),
                     .timeout_ms = TRANSCRIPTION_MS};
    strings_add(arena, &call.headers,
                arena_printf(arena, "Content-Type: multipart/form-data; boundary=%s", boundary));
    EACH (header, transcriber.model.endpoint.headers) {
        if (!slice_starts_with(slice_of(*header), S("Content-Type:"))) {
            strings_add(arena, &call.headers, *header);
        }
    }
    SCOPED(HttpReply) reply = {0};
    if (!http_call(caller->http, &call, &reply, err)) {
        return error_wrap(err, "no answer from the provider");
    }
    OWNED(json_t) body = json_parse_repairing(buf_slice(&reply.body), IGNORE_ERROR);
    if (!http_reply_ok(&reply) || !json_is_string(json_at(body, "text"))) {
        return explain(&transcriber, reply.status, body, err);
    }
    *(Transcription *)result =
        (Transcription){text_at(body, "text", TEXT_MAX_BYTES, arena),
                        text_at(body, transcriber.language_field, LANGUAGE_MAX_BYTES, arena)};
    return true;
}
