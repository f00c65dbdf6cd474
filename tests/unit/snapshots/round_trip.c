#include "common/io/net.h"
#include "tests/unit/snapshots/rig.h"

#include <unistd.h>

TEST(snapshot, keeps_every_kind_of_file_and_only_its_three_folders) {
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a",
           "mkdir workspace home root tmp; echo no >tmp/x; echo no >journal; echo x >root/x\n"
           "cd workspace; mkdir -p empty locked/in sticky; : >nothing; echo secret >locked/in/f\n"
           "for n in $'a\\nb' $'\\xff\\xfe' ' ' -rf '...' $(printf %0255d 1); do echo >./\"$n\"; "
           "done\n"
           "noise 5000000 0 >large; ln large ../home/large; ln locked/in/f f; ln f g\n"
           "ln -s /etc/passwd out; ln -s ../../.. up; ln -s $'\\xff' dangling; ln -P up up2\n"
           "mkfifo pipe; chmod 640 pipe; echo x >setuid; chmod 6755 setuid; chmod 3777 sticky\n"
           "touch -d '1960-01-01 00:00:00.123456789' nothing; touch -hd 2100-01-01 out\n"
           "chmod 0 locked/in/f locked/in locked large; chmod 555 empty");
    const char *workspace = path_join(scratch, sandbox_path(rig, "a"), "workspace");
    SCOPED(Fd) socket = unix_listen(workspace, "socket", problem);
    CHECK(socket >= 0);
    SavedFiles files = saved(rig, "a", "");
    CHECK_INT(files.files, 19);
    CHECK_INT(files.uploaded_bytes, files.size_bytes);
    check_round_trip(rig, files.manifest, "a");
    CHECK_TEXT(run_in(rig, "copy", "ls; test ! -e workspace/socket; stat -c %h workspace/g"),
               "home\nroot\nsnapshot-cache\nworkspace\n3");
}

TEST(snapshot, replaces_what_was_there) {
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a", "mkdir workspace; echo new >workspace/file");
    run_in(rig, "copy",
           "mkdir -p workspace/a/b root tmp snapshot-staging/workspace; echo old >workspace/a/b/c\n"
           "touch tmp/stays; chmod 0 workspace/a/b workspace");
    check_round_trip(rig, saved(rig, "a", "").manifest, "a");
    CHECK_TEXT(run_in(rig, "copy", "ls . tmp"),
               ".:\nsnapshot-cache\ntmp\nworkspace\n\ntmp:\nstays");
}

TEST(snapshot, goes_deeper_than_a_path_can_but_not_without_end) {
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a", "mkdir -p workspace/$(printf 'abc/%.0s' {1..2999})");
    CHECK(try_restore(rig, saved(rig, "a", "").manifest, "copy"));
    CHECK_TEXT(run_in(rig, "copy", "find workspace -empty -printf %d"), "2999");
    run_in(rig, "a", "find workspace -type d -empty -execdir touch {}/file ';'");
    CHECK_FAILS(snapshot_save(&rig->snapshots, sandbox_path(rig, "a"), "", scratch,
                              &(SavedFiles){0}, problem),
                ERR_TOO_LARGE, "...: a snapshot may be up to 3000 folders deep");
}

TEST(snapshot, removal_takes_a_deep_and_locked_tmp_too) {
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a",
           "mkdir -p tmp/$(printf 'abc/%.0s' {1..3500}); chmod 0 tmp/abc/abc tmp/abc tmp");
    CHECK(snapshot_remove_files(&rig->snapshots, sandbox_path(rig, "a"), problem));
    CHECK(!path_stat(sandbox_path(rig, "a/tmp"), NULL));
    CHECK(path_remove(sandbox_path(rig, "a"), problem));
}

TEST(snapshot, neither_reads_nor_fills_holes) {
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a",
           "mkdir workspace; cd workspace; truncate -s 100G huge; truncate -s 3M hollow\n"
           "for at in 1 5000000001 107374182397; do\n"
           "  printf abc | dd of=huge seek=$at oflag=seek_bytes conv=notrunc status=none; done");
    SavedFiles files = saved(rig, "a", "");
    CHECK(files.read_bytes < 64 * KIB && try_restore(rig, files.manifest, "copy"));
    CHECK_TEXT(run_in(rig, "copy",
                      "cd workspace; stat -c %s hollow huge; test $(du -sk | cut -f1) -lt 200\n"
                      "for at in 2 5000000002 107374182398; do tail -c +$at huge | head -c3; done"),
               "3145728\n107374182400\nabcabcabc");
}

static void add_random_name(Buf *script, uint64_t *seed) {
    buf_add_text(script, "$'n");
    for (size_t left = pick(seed, 3) ? pick(seed, 3) : pick(seed, 250); left; left--) {
        size_t byte = 1 + pick(seed, 255);
        buf_printf(script, "\\x%02zx", byte == '/' ? '_' : byte);
    }
    buf_add_byte(script, '\'');
}

/* `$d` is a folder and `$f` any other entry, or one that is gone; so a change may fail. */
static const char *random_changes(uint64_t *seed, size_t count) {
    static const char *const CHANGES[] = {
        "mkdir \"$n\" && D+=(\"$n\")",
        "test ! -e \"$n\" -a ! -L \"$n\" && noise $size $r >\"$n\" && F+=(\"$n\")",
        "test ! -e \"$n\" -a ! -L \"$n\" && echo $r >\"$n\" && F+=(\"$n\")",
        "ln -sT ../$r \"$n\" && F+=(\"$n\")",
        "ln -PT \"$f\" \"$n\" && F+=(\"$n\")",
        "mkfifo \"$n\" && F+=(\"$n\")",
        "test -f \"$f\" && noise $size $r >>\"$f\"",
        "test -f \"$f\" && truncate -s $size \"$f\"",
        "test ! -L \"$f\" && chmod $(printf %o $((r % 512))) \"$f\"",
        "test \"$d\" != workspace && chmod $(printf %o $((r % 4096))) \"$d\"",
        "touch -chd @$r.$r \"$f\"",
        "mv -T \"$f\" \"$n\"",
        "rm \"$f\"",
    };
    SCOPED(Buf) script = {0};
    buf_add_text(&script,
                 "mkdir -p workspace; export LC_ALL=C; exec 2>/dev/null; set +e\n"
                 "shopt -s lastpipe; find workspace -type d -print0 | sort -z | mapfile -d '' D\n"
                 "find workspace ! -type d -print0 | sort -z | mapfile -d '' F\n"
                 "F+=(none)\n");
    while (count--) {
        size_t size = pick(seed, pick(seed, 4) ? 20000 : 3000000);
        buf_printf(&script, "r=%zu size=%zu; d=${D[r %% ${#D[@]}]} f=${F[r %% ${#F[@]}]}; n=$d/",
                   pick(seed, 5000000), size);
        add_random_name(&script, seed);
        size_t change = pick(seed, pick(seed, 2) ? 3 : COUNT_OF(CHANGES));
        buf_printf(&script, "\n%s\n", CHANGES[change]);
    }
    return arena_printf(scratch, "%s\ntrue", buf_text(&script));
}

TEST(snapshot, random_trees_come_back_after_each_round_of_changes) {
    OWNED(Rig) rig = rig_open();
    for (uint64_t first = 1; first <= 3; first++) {
        uint64_t seed = first;
        SavedFiles files = {""};
        for (int round = 0; round < 4; round++) {
            run_in(rig, "a", random_changes(&seed, round ? 25 : 150));
            files = saved(rig, "a", files.manifest);
            check_round_trip(rig, files.manifest, "a");
            SavedFiles again = saved(rig, "copy", files.manifest);
            CHECK_TEXT(again.manifest, files.manifest);
            CHECK_INT(again.read_bytes, 0);
            CHECK(round != 1 || try_restore(rig, files.manifest, "a"));
        }
        CHECK(files.files > 50 && files.blobs.count > 3);
        CHECK(snapshot_remove_files(&rig->snapshots, sandbox_path(rig, "a"), problem));
    }
}

static void churn(void *rig) {
    run_in(rig, "a",
           "cd workspace; for i in {1..100000}; do test ! -e ../stop || break\n"
           "mkdir -p d/e; echo $i >d/e/f; ln d/e/f d/g; noise 2000000 $i >d/large; ln -s e d/x\n"
           ": >d/large; rm d/x; mkfifo d/x; rm d/x; echo >d/x; mv d moved; rm -r moved; done");
}

TEST(snapshot, of_a_changing_tree_can_always_be_restored) {
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a", "mkdir workspace; echo steady >workspace/steady");
    FiberGroup writers = {0};
    group_spawn(&writers, churn, rig);
    SavedFiles files = {""};
    for (int changes = 0; changes < 15;) {
        const char *parent = files.manifest;
        files = saved(rig, "a", parent);
        changes += !text_equal(parent, files.manifest);
        CHECK(try_restore(rig, files.manifest, "copy"));
    }
    run_in(rig, "a", "touch stop");
    CHECK(group_join(&writers, deadline_in(MINUTE_MS)));
    check_round_trip(rig, saved(rig, "a", files.manifest).manifest, "a");
}
