#include "services/cli/options.h"
#include "tests/unit/support/check.h"

static Options *parsed(Strings args) {
    Options *options = arena_alloc(scratch, sizeof(Options));
    return options_parse(args, "--repo --base", scratch, options, problem) ? options : NULL;
}

TEST(options, come_joined_or_apart_and_among_words) {
    const Options *options =
        parsed(STRINGS("fix", "--repo", "a/b", "-", "--base=x=y", "--", "--help"));
    CHECK(options && !options->help && !options->model);
    CHECK_TEXT(options->repo, "a/b");
    CHECK_TEXT(options->base, "x=y");
    CHECK_INT(options->words.count, 3);
    CHECK_TEXT(options->words.items[2], "--help");
}

TEST(options, faults_name_the_option) {
    CHECK_FAILS(parsed(STRINGS("--rep", "a/b")), ERR_INVALID, "unknown option --rep");
    CHECK_FAILS(parsed(STRINGS("--model=x")), ERR_INVALID, "unknown option --model");
    CHECK_FAILS(parsed(STRINGS("--repo")), ERR_INVALID, "--repo needs a value");
    CHECK_FAILS(parsed(STRINGS("--base=")), ERR_INVALID, "--base needs a value");
}
