/* What a real bucket cannot be made to do. tests/extra has the run against one. */
#include "common/blob/blob.h"
#include "common/http/server.h"
#include "common/io/file.h"
#include "common/io/net.h"
#include "tests/unit/support/check.h"

#define SHA256_OF_ABC "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

/* Answers every request with `status` and `body`, which an upload replaces. */
typedef struct {
    int status;
    Slice body;
    HttpServer *server;
    BlobStore store;
} Rig;

static void respond(HttpRequest *request, void *arg) {
    Rig *rig = arg;
    if (!http_read_body(request, 16 * MIB)) {
        return;
    }
    Slice upload = buf_slice(&request->message.body);
    if (upload.len) {
        rig->body = arena_copy(scratch, upload);
    }
    http_respond(request, rig->status, "text/plain", upload.len ? S("") : rig->body);
}

static void rig_start(Rig *rig) {
    Address address = {"127.0.0.1", 0};
    rig->server = http_server_start(tcp_listen(&address, problem), respond, rig);
    BucketSpec spec = {arena_printf(scratch, "http://%s/bucket", address_format(address, scratch)),
                       "us-east-1", "id", "secret"};
    CHECK(blob_store_open_bucket(&rig->store, &spec, path_join(scratch, test_folder(), "spool"),
                                 problem));
}

static void rig_stop(Rig *rig) {
    blob_store_close(&rig->store);
    http_server_stop(rig->server, 0);
}
DEFINE_SCOPED(Rig, rig_stop)

TEST(bucket, a_blob_of_many_pieces_comes_back_whole) {
    SCOPED(Rig) rig = {200};
    rig_start(&rig);
    const char *content = repeated("a line of a large file\n", 200000);
    const char *id =
        blob_save_file(&rig.store, test_file("large", slice_of(content)), scratch, problem);
    CHECK_TEXT(rig.body, content);
    SCOPED(Buf) loaded = {0};
    CHECK(id && blob_load(&rig.store, id, &loaded, problem));
    CHECK_TEXT(loaded, content);
}

TEST(bucket, only_what_may_pass_is_transient) {
    SCOPED(Rig) rig = {0};
    rig_start(&rig);
    const struct {
        int status;
        const char *body;
        const char *code;
        const char *words;
    } cases[] = {
        {200, "abd", ERR_UNAVAILABLE, "is damaged"},
        {503, "<Error><Code>SlowDown</Code></Error>", ERR_UNAVAILABLE, "SlowDown"},
        {400, "<Error><Code>RequestTimeout</Code></Error>", ERR_UNAVAILABLE, "HTTP 400"},
        {404, "<Error><Code>NoSuchKey</Code></Error>", ERR_NOT_FOUND, "lacks a blob"},
        {404, "<Error><Code>NoSuchBucket</Code></Error>", ERR_SYSTEM, "NoSuchBucket"},
        {403, "<html>", ERR_SYSTEM, "check the access key"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig.status = cases[i].status;
        rig.body = slice_of(cases[i].body);
        CHECK_FAILS(blob_open(&rig.store, SHA256_OF_ABC, NULL, problem) >= 0, cases[i].code,
                    cases[i].words);
        CHECK(problem->transient == error_is(problem, ERR_UNAVAILABLE));
    }
}

TEST(bucket, a_url_of_another_form_is_refused_without_being_quoted) {
    EACH (url, STRINGS("https://host", "https://id:hunter2@host/bucket", "https://host/a?hunter2",
                       "https://host/a//b", "https://host/a b")) {
        CHECK_FAILS(bucket_open(&(BucketSpec){*url}, problem), ERR_INVALID, "HOST/BUCKET");
        CHECK(!slice_contains(slice_of(problem->message), S("hunter2")));
    }
}
