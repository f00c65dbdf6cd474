/* The collection of blobs in a folder. tests/extra has the same for a bucket. */
#include "tests/system/support/fake_model.h"

#include <string.h>

#define QUICKLY STRINGS("OUTBOARD_BLOB_GRACE_S=1")
#define TWO_PERIODS 8 /* in rounds */
#define LONG_AGO "2020-01-01"

static const char *path_of(const char *id) {
    return fmt("data/blobs/%.2s/%s", id, id);
}

static const char *id_of(const char *content) {
    return sh(fmt("printf %s | sha256sum | cut -c-64", content));
}

static const char *plant(const char *content, const char *date) {
    const char *id = id_of(content);
    sh(fmt("mkdir -p data/blobs/%.2s; printf %s >new; touch -d '%s' new; mv new %s", id, content,
           date, path_of(id)));
    return id;
}

static bool is_kept(const char *id) {
    return sh_try(fmt("test -e %s", path_of(id))).status == 0;
}

static void await_owner(void) {
    WAIT_UNTIL(*slurp(fmt("%s/blobs/installation", stack.data_dir)));
}

/* Until so many more have begun. */
static void await_rounds(int count) {
    const char *last = sql("SELECT round FROM collection");
    WAIT_UNTIL(*sql(fmt("SELECT 1 FROM collection WHERE round >= %s + %d", last, count)));
}

/* Returns once all that could be collected now has been. */
static void await_collection(void) {
    const char *bait = plant("bait", LONG_AGO);
    WAIT_UNTIL(!is_kept(bait));
    await_rounds(1);
}

static const char *stored_patch(const char *session) {
    Response patch = api("GET", fmt("/v1/sessions/%s/diff?stored=true", session), NULL);
    cr_assert(patch.status == 200);
    return arena_text(&test_arena, patch.body);
}

static const char *session_with_patch(void) {
    const char *session = session_new("{}");
    exec_ok(session, "echo first >file");
    cr_assert(api("GET", fmt("/v1/sessions/%s/diff", session), NULL).status == 200);
    return session;
}

SYSTEM_TEST(collection, takes_a_replaced_patch_and_nothing_that_is_needed_or_foreign) {
    stack_up(STRINGS("OUTBOARD_BLOB_GRACE_S=2"), NOTHING);
    await_owner();
    const char *session = session_with_patch();
    const char *first = sh("basename data/blobs/*/*");
    exec_ok(session, "echo second >file");
    cr_assert(api("GET", fmt("/v1/sessions/%s/diff", session), NULL).status == 200);
    const char *renewed = plant("renewed", "tomorrow");
    sh("cd data/blobs; mkdir -p 00 other; z=$(printf %063d 0)\n"
       "touch notes 00/notes 00/${z}0.bak 00/${z}A 00/1$z other/${z}0 drafts/blob_notes\n"
       "mkdir 00/${z}1; ln -s ../notes 00/${z}2\n"
       "find notes 00/* other/* drafts/* >../../foreign; xargs touch -hd " LONG_AGO
       " <../../foreign\n"
       "touch drafts/blob_$(printf %020d 1); touch -d " LONG_AGO " drafts/blob_$(printf %020d 2)");
    WAIT_UNTIL(!is_kept(first));
    await_collection();
    EXPECT_HAS(stored_patch(session), "+second");
    cr_expect(is_kept(renewed));
    sh("cd data/blobs; xargs ls -d <../../foreign");
    EXPECT_TEXT(sh("ls data/blobs/drafts | grep -v notes"), "blob_00000000000000000001");
    EXPECT_HAS(api("GET", "/metrics", NULL).body.data, "outboard_blobs_collected_total 2");
}

static void check_parts_last_as_long_as_their_patches(const char *session) {
    for (int version = 0; version < 2; version++) {
        exec_ok(session, fmt("seq %d 200000 >long", version * 100000));
        cr_assert(api("GET", fmt("/v1/sessions/%s/diff", session), NULL).status == 200);
        sh(fmt("cut -c-64 $(ls -t data/blobs/lists/* | head -1) >parts%d", version));
    }
    const char *own = sh("grep -vxFf parts1 parts0 | head -1");
    sh("grep -qxFf parts1 parts0");
    WAIT_UNTIL(!is_kept(own));
    await_collection();
    EXPECT_TEXT(sh("ls data/blobs/lists | wc -l"), "1");
    EXPECT_HAS(stored_patch(session), "\n+200000\n");
}

SYSTEM_TEST(collection, sees_a_reference_wherever_it_lies_and_while_it_moves) {
    stack_up(QUICKLY, NOTHING);
    await_owner();
    const char *moving = id_of("moving");
    const char *buried = id_of("buried");
    /* The second lies among other digits, and across the end of a piece. */
    sql(fmt("INSERT INTO sessions (id, created_by, fingerprint, title, state)"
            " SELECT n, '', '', '', 'x' FROM generate_series(1000, 3000) n;"
            "UPDATE sessions SET ledger = '%s' WHERE id = '3000';"
            "UPDATE sessions SET state = (repeat('0', 65500) || '%s' || 'abc')::bytea"
            " WHERE id = '2000'",
            moving, buried));
    await_rounds(1);
    plant("moving", LONG_AGO);
    plant("buried", LONG_AGO);
    EXPECT_TEXT(sql("DO $$ DECLARE last bigint := (SELECT round + 8 FROM collection); BEGIN"
                    " WHILE (SELECT round FROM collection) < last LOOP"
                    "  UPDATE sessions SET state = ledger, ledger = state WHERE id = '3000';"
                    "  COMMIT;"
                    "  ASSERT NOT EXISTS (SELECT FROM unreferenced_blobs);"
                    " END LOOP; END $$"),
                "");
    cr_expect(is_kept(moving) && is_kept(buried));
    check_parts_last_as_long_as_their_patches(session_new("{}"));

    sql("DELETE FROM sessions WHERE id = '2000'");
    WAIT_UNTIL(!is_kept(buried));
    cr_expect(is_kept(moving));
    WAIT_UNTIL(text_equal(sql("SELECT count(*) FROM unreferenced_blobs"), "0"));
}

SYSTEM_TEST(collection, counts_the_grace_period_from_the_last_reference) {
    stack_up(STRINGS("OUTBOARD_BLOB_GRACE_S=3600"), NOTHING);
    WAIT_UNTIL(strstr(api("GET", "/metrics", NULL).body.data, "collections_total{outcome=\"succ"));
    const char *recent = plant("recent", LONG_AGO);
    const char *due = plant("due", LONG_AGO);
    const char *interrupted = plant("interrupted", LONG_AGO);
    sql(fmt("UPDATE collection SET round = 10, started_at = '" LONG_AGO "';"
            "INSERT INTO unreferenced_blobs VALUES ('%s', now() - interval '59 min', 10),"
            " ('%s', now() - interval '61 min', 10), ('%s', now() - interval '61 min', 9)",
            recent, due, interrupted));
    stack_crash("gateway-1");
    WAIT_UNTIL(strstr(slurp(stack.up->log), "collected 1 "));
    cr_expect(is_kept(recent) && !is_kept(due) && is_kept(interrupted));
}

SYSTEM_TEST(collection, leaves_the_store_of_another_database_alone) {
    stack_up(QUICKLY, NOTHING);
    await_owner();
    stack_down();
    const char *theirs = plant("theirs", LONG_AGO);
    sh("rm -r data/postgres");
    stack_up(QUICKLY, NOTHING);
    await_rounds(TWO_PERIODS);
    EXPECT_HAS(slurp(stack.up->log), "belongs to another database");

    /* Nor is one without an owner adopted on the strength of newer blobs. */
    const char *session = session_with_patch();
    sh("rm data/blobs/installation");
    await_rounds(TWO_PERIODS);
    EXPECT_HAS(slurp(stack.up->log), "may belong to another database");
    cr_assert(is_kept(theirs));

    sh(fmt("printf '%s\\r\\n' >data/blobs/installation",
           sql("SELECT installation FROM collection")));
    WAIT_UNTIL(!is_kept(theirs));
    EXPECT_HAS(stored_patch(session), "+first");
}

SYSTEM_TEST(collection, adopts_a_store_without_an_owner_once_it_refers_to_it) {
    stack_up(QUICKLY, NOTHING);
    await_owner();
    const char *stray = plant("stray", "tomorrow");
    sh("rm data/blobs/installation");
    WAIT_UNTIL(strstr(slurp(stack.up->log), "may belong to another database"));
    const char *session = session_with_patch();
    await_owner();
    sh(fmt("touch %s", path_of(stray)));
    WAIT_UNTIL(!is_kept(stray));
    EXPECT_HAS(stored_patch(session), "+first");
}

#define PNG                                                         \
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+" \
    "M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
#define GIF "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"

static Response send_images(const char *session, const char *images) {
    return api("POST", fmt("/v1/sessions/%s/messages", session),
               fmt("{\"text\": \"Look\", \"images\": %s}", images));
}

SYSTEM_TEST(slow_collection, keeps_the_images_of_messages_and_reads_while_their_session_lasts) {
    stack_up(model_start(QUICKLY), NOTHING);
    await_owner();
    const char *session = session_new("{}");
    EXPECT_HAS(send_images(session, "[{\"data\": \"aGk=\"}]").body.data, "not a PNG");
    EXPECT_HAS(send_images(session, fmt("[\"" GIF "\", \"%.60s\"]", PNG)).body.data,
               "number 2: it is damaged");
    exec_ok(session, "echo " PNG " | base64 -d >shot; cat shot <(head -c 3M /dev/zero) >huge");
    model_replies("{'hold': true, 'calls': [{'name': 'read', 'arguments': {'path': 'huge'}}]}");
    model_says("Waited.");
    model_calls("read", "{'path': 'shot'}");
    model_says("Seen.");
    message_send(session, "First");
    Response queued = send_images(session, "[{\"data\": \"data:image/png;base64," GIF "\"}]");
    await_collection();
    model_release();
    run_result(json_text_at(queued.json, "run_id"));
    EXPECT_HAS(dump(model_requests()), "scale it down");
    EXPECT_HAS(dump(model_requests()), "[image/png, 1 by 1 pixels]");
    cr_expect(!strstr(dump(model_requests()), "\"refused\"") &&
              !strstr(dump(model_requests()), "could not load"));
    EXPECT_HAS(dump(events_of(session, "message.user")), "image/gif");

    await_collection();
    const char *id = NULL;
    EACH (image, STRINGS(PNG, GIF)) {
        id = sh(fmt("echo %s | base64 -d | sha256sum | cut -c-64", *image));
        Response kept = api("GET", fmt("/v1/sessions/%s/images/%s", session, id), NULL);
        cr_expect(kept.status == 200 && strstr(kept.headers, "image/"), "%s", kept.body.data);
    }
    cr_expect(api("GET", fmt("/v1/sessions/%s/images/%s", session_new("{}"), id), NULL).status ==
              404);
    cr_assert(api("DELETE", fmt("/v1/sessions/%s", session), NULL).status < 300);
    WAIT_UNTIL(!is_kept(id));
}
