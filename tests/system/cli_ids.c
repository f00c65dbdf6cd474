/* How the command line names a session. */
#include "tests/system/support/command.h"
#include "tests/system/support/fake_github.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/faults.h"
#include "tests/system/support/people.h"

SYSTEM_TEST(cli, a_session_is_named_by_any_unique_start_of_its_id) {
    stack_up(model_start(github_start(AS_APP, NOTHING)), NOTHING);
    const char *session = session_on_repo("none");
    const char *other = session_on_repo("none");
    const char *start = fmt("%.12s", session);
    EXPECT_HAS(command_says(1, "delete ses_"),
               fmt("several sessions' ids: %s, %s", other, session));
    EXPECT_HAS(command_says(1, "diff ses_u"), "there is no session ses_u");

    model_runs("echo one >note");
    model_calls("ask_user", "{'question': 'Which?'}");
    model_says("Done.");
    EXPECT_HAS(command_says(0, fmt("send %s --detach ses_", start)), session);
    WAIT_UNTIL(count_events(session, "question.asked"));
    command_says(0, fmt("answer %s The first", start));
    EXPECT_HAS(command_says(0, fmt("attach %s", start)), "Done.");
    EXPECT_HAS(model_tool_results().items[1], "The first");
    EXPECT_HAS(command_says(0, fmt("diff %s", start)), "+one");
    EACH (command, STRINGS("share link %s", "secrets list --session %s", "usage --session %s",
                           "audit export --log %s")) {
        command_says(0, fmt(*command, start));
    }

    /* A member is not told of other people's sessions. */
    Response listed =
        api_as(person_new("Bob", "member").key, "GET", "/v1/sessions?id_prefix=ses_", NULL);
    cr_expect(json_array_size(json_at(EXPECT_STATUS(listed, 200).json, "sessions")) == 0);
    run_result(session_do(other, "archive", "{}"));
    EXPECT_HAS(command_says(0, fmt("delete %.12s", other)), other);
}
