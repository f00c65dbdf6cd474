/* Snapshots beside what they cannot beat. docs/contribute/architecture.md says how to run this. */
#include "common/metrics/metrics.h"
#include "tests/unit/snapshots/rig.h"

#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define TINY_ROUNDS 101

#define MS_OF(statement)                  \
    __extension__({                       \
        double start_ = metric_clock();   \
        statement;                        \
        (metric_clock() - start_) * 1000; \
    })

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times, size_t count) {
    qsort(times, count, sizeof *times, compare_times);
    return times[count / 2];
}

static void report(const char *what, double ms, double floor_ms) {
    printf("%-32s %9.1f ms %6.2fx\n", what, ms, ms / floor_ms);
    fflush(stdout);
}

static void run_bare_bwrap(void) {
    ProcessSpec spec = {STRINGS("bwrap", "--unshare-all", "--ro-bind", "/", "/", "/bin/true")};
    SCOPED(ProcessOutput) output = {0};
    CHECK(process_run(&spec, S(""), deadline_in(MINUTE_MS), &output, problem) && !output.status);
}

TEST(snapshots, of_a_tiny_tree) {
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a", "mkdir workspace home; noise 20K 0 | split -b2K - workspace/");
    SavedFiles files = saved(rig, "a", "");
    double times[4][TINY_ROUNDS];
    for (size_t i = 0; i < TINY_ROUNDS; i++) {
        times[0][i] = MS_OF(run_bare_bwrap());
        run_in(rig, "a", "echo >>workspace/aa");
        times[1][i] = MS_OF(files = saved(rig, "a", files.manifest));
        times[2][i] = MS_OF(saved(rig, "a", files.manifest));
        times[3][i] = MS_OF(CHECK(try_restore(rig, files.manifest, "copy")));
        CHECK(snapshot_remove_files(&rig->snapshots, sandbox_path(rig, "copy"), problem));
    }
    const char *names[] = {"bwrap true", "save after an edit", "save, unchanged", "restore"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        report(names[i], median(times[i], TINY_ROUNDS), median(times[0], TINY_ROUNDS));
    }
}

TEST(snapshots, of_a_gigabyte_in_100000_files) {
    alarm(600);
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a",
           "for d in {1..1000}; do mkdir -p workspace/$d\n"
           "noise 1000000 $((d * 7001)) | split -b10000 - workspace/$d/; done; sync -f .");
    double copy_ms = MS_OF(run_in(rig, "a", "cp -a workspace plain"));
    report("cp -a", copy_ms, copy_ms);
    run_in(rig, "a", "sync -f .");
    SavedFiles files;
    report("first save", MS_OF(files = saved(rig, "a", "")), copy_ms);
    printf("  %zu blobs, %ld MB\n", files.blobs.count, files.size_bytes / 1000000);
    report("save, unchanged", MS_OF(saved(rig, "a", files.manifest)), copy_ms);
    run_in(rig, "a", "echo >>workspace/500/aa");
    report("save after an edit", MS_OF(files = saved(rig, "a", files.manifest)), copy_ms);
    printf("  %ld kB uploaded\n", files.uploaded_bytes / 1000);
    report("restore", MS_OF(CHECK(try_restore(rig, files.manifest, "copy"))), copy_ms);
    report("save after that", MS_OF(saved(rig, "copy", files.manifest)), copy_ms);
}

TEST(snapshots, of_one_file_of_5_gigabytes) {
    alarm(600);
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a",
           "mkdir workspace; for i in {1..625}; do noise 8000000 $i; done >workspace/f; sync -f .");
    SavedFiles files;
    double save_ms = MS_OF(files = saved(rig, "a", ""));
    double restore_ms = MS_OF(CHECK(try_restore(rig, files.manifest, "copy")));
    double copy_ms = MS_OF(run_in(rig, "a", "cp --reflink=never workspace/f workspace/copy"));
    report("cp", copy_ms, copy_ms);
    report("first save", save_ms, copy_ms);
    report("restore", restore_ms, copy_ms);
    struct rusage driver;
    struct rusage helper;
    CHECK(getrusage(RUSAGE_SELF, &driver) == 0 && getrusage(RUSAGE_CHILDREN, &helper) == 0);
    printf("  peak resident: driver %ld MiB, helper at most %ld MiB\n", driver.ru_maxrss / KIB,
           helper.ru_maxrss / KIB);
    CHECK_TEXT(run_in(rig, "copy", "cksum <workspace/f"), run_in(rig, "a", "cksum <workspace/f"));
}
