#include "proto/api/tools.h"
#include "proto/messages/sandbox_jobs.h"
#include "tests/unit/support/check.h"

/* The mended arguments, or NULL. */
static json_t *checked(const char *tool, const char *text) {
    json_t *arguments = json_of(quoted(text));
    return tool_check_arguments(tool_find((Strings){0}, tool, problem), arguments, problem)
               ? arguments
               : NULL;
}

TEST(tool_arguments, harmless_slips_are_mended) {
    CHECK_JSON(checked("bash", "{'command':'ls','timeout_s':'30','background':'True'}"),
               "{'command':'ls','timeout_s':30,'background':true}");
    CHECK_JSON(checked("bash", "{'command':'ls','timeout_s':0.5,'background':null}"),
               "{'command':'ls','timeout_s':1}");
    CHECK_JSON(checked("grep", "{'pattern':'x','path':''}"), "{'pattern':'x'}");
    CHECK_JSON(checked("write", "{'path':'a','content':''}"), "{'path':'a','content':''}");
}

TEST(tool_arguments, faults_name_the_argument) {
    const char *cases[][3] = {
        {"write", "{'path':'a'}", "\"content\" of write is required"},
        {"bash", "{'command':['ls']}", "\"command\" of bash must be a string"},
        {"bash", "{'command':''}", "must not be empty"},
        {"read", "{'path':'a\\u0000b'}", "NUL"},
        {"read", "{'path':'a','offset':-1}", "\"offset\" of read must be a whole number"},
        {"read", "{'path':'a','limit':1e300}", "\"limit\" of read must be a whole number"},
        {"bash", "{'command':'ls','background':'yes'}", "true or false"},
        {"bash", arena_printf(scratch, "{'command':'%s'}", repeated("x", COMMAND_MAX_BYTES + 1)),
         "put it in a file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK_FAILS(checked(cases[i][0], cases[i][1]), ERR_INVALID, cases[i][2]);
    }
}

TEST(tool_arguments, an_unknown_one_is_refused_with_those_that_are_known) {
    CHECK_FAILS(checked("grep", "{'pattern':'x','-i':true}"), ERR_INVALID,
                "grep has no argument \"-i\"; its arguments are pattern, path, glob, ignore_case");
    CHECK_FAILS(checked("read", "{'file_path':'a'}"), ERR_INVALID, "no argument \"file_path\"");
    for (size_t i = 0; i < TOOL_COUNT; i++) {
        CHECK(!TOOLS[i].params[TOOL_PARAMS_MAX - 1].name);
    }
}
