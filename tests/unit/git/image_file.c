#include "proto/session/templates.h"
#include "tests/unit/support/check.h"

TEST(image_file, reads_the_same_however_it_was_saved) {
    EACH (file, STRINGS("node-22", "node-22\n", "\xef\xbb\xbfNode-22\r\n\r\n",
                        "# ours\n 'node-22' # new\n", "\xef\xbb\xbf# ours\r\n\"node-22\"\r\n")) {
        CHECK_TEXT(image_reference_read(slice_of(*file), scratch, problem), "node-22");
    }
    CHECK_TEXT(image_reference_read(S("tools@01ab"), scratch, problem), "tools@01ab");
    CHECK_TEXT(image_reference_read(S("# none yet\n"), scratch, problem), "");
}

TEST(image_file, says_what_is_wrong_with_it) {
    CHECK(!image_reference_read(S("one\ntwo\n"), scratch, problem));
    CHECK_HAS(problem->message, "more than one");
    EACH (file, SLICES(S("node:22"), S("a@"), S("a@b@c"), S("\xff\xfen\0o\0"))) {
        CHECK(!image_reference_read(*file, scratch, problem));
        CHECK_HAS(problem->message, "NAME or NAME@VERSION");
    }
}
