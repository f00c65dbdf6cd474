#include "tests/unit/snapshots/rig.h"

#include "common/blob/collection.h"
#include "common/io/file.h"
#include "services/driver/providers/local/jail.h"
#include "services/driver/providers/local/seccomp.h"

#include <time.h>
#include <unistd.h>

#define NOISE_BYTES (8 * MIB)
#define PRELUDE                                                                            \
    "set -eu; noise() { dd if=/noise iflag=skip_bytes,count_bytes bs=1M count=$1 skip=$2 " \
    "status=none; }\n"

static void give_away(const Rig *rig, const char *path) {
    const Account *account = &rig->snapshots.account;
    CHECK(!account->uid || chown(path, account->uid, account->gid) == 0);
}

static void make_noise(const Rig *rig) {
    uint16_t *noise = arena_alloc(scratch, NOISE_BYTES);
    uint64_t seed = 1;
    for (size_t i = 0; i < NOISE_BYTES / sizeof *noise; i++) {
        noise[i] = (uint16_t)pick(&seed, UINT16_MAX + 1);
    }
    CHECK(file_replace(sandbox_path(rig, "noise"), (Slice){(char *)noise, NOISE_BYTES}, 0644,
                       FILE_SURVIVES_CRASH, problem));
}

Rig *rig_open(void) {
    Rig *rig = arena_alloc(scratch, sizeof *rig);
    rig->folder = path_join(scratch, test_folder(), "driver");
    CHECK(folder_make(rig->folder, 0700, problem));
    CHECK(blob_store_open(&rig->blobs, path_join(scratch, test_folder(), "blobs"), problem));
    CHECK(blob_store_set_owner(&rig->blobs, "test", problem));
    SCOPED(Fd) filter = seccomp_filter_open(false, problem);
    CHECK(snapshots_open(&rig->snapshots, &rig->blobs,
                         jail_account(&(Settings){.sandbox_uid = 60999}, rig->folder, scratch),
                         filter, rig->folder, problem));
    make_noise(rig);
    return rig;
}

void rig_close(Rig *rig) {
    EACH (sandbox, STRINGS("a", "copy")) {
        CHECK(snapshot_remove_files(&rig->snapshots, sandbox_path(rig, *sandbox), problem));
    }
    snapshots_close(&rig->snapshots);
}

const char *sandbox_path(const Rig *rig, const char *sandbox) {
    return path_join(scratch, rig->folder, sandbox);
}

const char *run_in(const Rig *rig, const char *sandbox, const char *script) {
    const char *folder = sandbox_path(rig, sandbox);
    CHECK(folder_make(folder, 0711, problem));
    give_away(rig, folder);
    ProcessSpec spec = {
        STRINGS("bwrap", "--unshare-user", "--unshare-pid", "--die-with-parent", "--uid", "0",
                "--gid", "0", "--cap-add", "CAP_DAC_OVERRIDE", "--ro-bind", "/usr", "/usr",
                "--ro-bind", "/lib", "/lib", "--ro-bind-try", "/lib64", "/lib64", "--ro-bind",
                "/bin", "/bin", "--ro-bind", sandbox_path(rig, "noise"), "/noise", "--bind", folder,
                "/sandbox", "--dev-bind", "/dev/null", "/dev/null", "--chdir", "/sandbox", "bash",
                "-s"),
        STRINGS("PATH=/usr/bin:/bin"),
        .account = rig->snapshots.account.uid ? &rig->snapshots.account : NULL,
    };
    SCOPED(ProcessOutput) output = {0};
    Slice input = slice_of(arena_printf(scratch, PRELUDE "%s", script));
    CHECK(process_run(&spec, input, deadline_in(2 * MINUTE_MS), &output, problem));
    CHECK_TEXT(output.err, "");
    CHECK_INT(output.status, 0);
    return arena_text(scratch, slice_trim(buf_slice(&output.out)));
}

const char *fingerprint(const Rig *rig, const char *sandbox) {
    return run_in(rig, sandbox,
                  "set -o pipefail; tar --sort=name --format=posix --warning=no-file-ignored "
                  "--pax-option=exthdr.name=x,exthdr.mtime=0,delete=atime,delete=ctime "
                  "-c $(ls | grep -xE 'root|home|workspace') | cksum");
}

SavedFiles saved(const Rig *rig, const char *sandbox, const char *parent) {
    SavedFiles files;
    CHECK(snapshot_save(&rig->snapshots, sandbox_path(rig, sandbox), parent, scratch, &files,
                        problem));
    return files;
}

bool try_restore(const Rig *rig, const char *manifest, const char *sandbox) {
    return snapshot_restore(&rig->snapshots, manifest, sandbox_path(rig, sandbox), problem);
}

void check_round_trip(const Rig *rig, const char *manifest, const char *sandbox) {
    CHECK(try_restore(rig, manifest, "copy"));
    CHECK_TEXT(fingerprint(rig, "copy"), fingerprint(rig, sandbox));
}

void await_tick(void) {
    struct timespec start;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &start);
    do {
        CHECK(fiber_sleep(1, problem));
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec <= start.tv_nsec);
}
