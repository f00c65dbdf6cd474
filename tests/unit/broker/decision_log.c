#include "services/driver/broker/decision_log.h"

#include "common/io/file.h"
#include "tests/unit/support/check.h"

#define NOWHERE "redis://127.0.0.1:1"

static bool note(DecisionLog *log, int host, const char *reason) {
    NetworkDecision decision = {reason ? EVENT_DENIED : EVENT_ALLOWED,
                                arena_printf(scratch, "h%d.test", host), 443, .reason = reason};
    return decision_log_note(log, decision, problem);
}

TEST(decision_log, stays_bounded_while_nothing_is_logged_and_refusals_crowd_nothing_out) {
    OWNED(Queue) queue = queue_open(NOWHERE, problem);
    Reporter *reporter = reporter_start(queue, "driver", test_folder(), problem);
    DecisionLog *log = decision_log_open(reporter, "ses_1");
    for (int host = 0; host < 5000; host++) {
        CHECK(note(log, host, "policy"));
    }
    int allowed = 0;
    while (allowed < 5000 && note(log, allowed, NULL)) {
        allowed++;
    }
    /* One report may have been made up meanwhile, and waits beside the next. */
    CHECK(allowed >= 256 && allowed <= 512);
    CHECK_TEXT(problem->code, ERR_TOO_MANY_HOSTS);
    CHECK(note(log, allowed - 1, NULL));
    decision_log_close(log);
    reporter_stop(reporter);

    Strings names = {0};
    SCOPED(Buf) stored = {0};
    CHECK(folder_list(test_folder(), scratch, &names, problem) && names.count == 1);
    CHECK(file_read(path_join(scratch, test_folder(), names.items[0]), &stored, problem));
    CHECK_INT(slice_count(buf_slice(&stored), S(EVENT_ALLOWED)), allowed);
    CHECK(slice_count(buf_slice(&stored), S(EVENT_DENIED)) <= 130);
}
