#include "tests/system/support/growth.h"

#include "tests/system/support/fake_model.h"

int64_t blob_bytes(void) {
    const char *sum = sh("find data/blobs -name drafts -prune -o -type f -printf '%s\\n' |"
                         "awk '{sum += $1} END {printf \"%.0f\", sum}'");
    return strtoll(sum, NULL, 10);
}

int64_t forge_bytes(void) {
    int64_t sum = 0;
    JSON_EACH (size, github_list("git_bytes")) {
        sum += json_integer_value(size);
    }
    return sum;
}

void trunk_add_files(int folders, int file_bytes) {
    sh(fmt("cd clone; for d in $(seq %d); do mkdir d$d;"
           "  head -c %d /dev/urandom | split -b %d - d$d/; done;"
           "git config gc.auto 0; git config core.compression 0",
           folders, 100 * file_bytes, file_bytes));
    sh("cd clone; git -c core.bigFileThreshold=1 add .; git commit -qm Files");
    sh("cd clone; git -c pack.window=0 push -q");
}

void trunk_change_files(int count) {
    sh(fmt("cd clone; for d in $(seq %d); do date +%%N >>d$d/aa; done;"
           "git commit -qam News; git push -q",
           count));
}

void turn_of_one_line(const char *session) {
    run_result(turn_start(session, "date +%N >>notes.txt"));
}
