#include "common/blob/collection.h"
#include "tests/unit/snapshots/rig.h"

#include <fcntl.h>
#include <sys/mman.h>

/* 32 MiB in 2,048 small files, and a large one of 8 MiB. */
static SavedFiles saved_project(const Rig *rig) {
    run_in(rig, "a",
           "mkdir workspace; cd workspace; noise 8M 0 >large\n"
           "for d in 1 2 3 4; do mkdir $d; noise 8M $d | split -da3 -b16K - $d/f; done");
    await_tick();
    return saved(rig, "a", "");
}

TEST(increments, an_unchanged_tree_is_neither_read_nor_uploaded) {
    OWNED(Rig) rig = rig_open();
    SavedFiles first = saved_project(rig);
    CHECK(try_restore(rig, first.manifest, "copy"));
    EACH (sandbox, STRINGS("a", "copy")) {
        SavedFiles next = saved(rig, *sandbox, first.manifest);
        CHECK_TEXT(next.manifest, first.manifest);
        CHECK_INT(next.read_bytes + next.uploaded_bytes, 0);
        CHECK_INT(next.blobs.count, first.blobs.count);
    }
    /* Without its cache it is read, but that is all. */
    test_file("driver/a/snapshot-cache", S("nonsense"));
    SavedFiles next = saved(rig, "a", first.manifest);
    CHECK(text_equal(next.manifest, first.manifest) && next.read_bytes && !next.uploaded_bytes);
}

TEST(increments, the_same_files_at_other_times_have_the_same_packs) {
    OWNED(Rig) rig = rig_open();
    SavedFiles first = saved_project(rig);
    run_in(rig, "a", "find workspace -exec touch -d @1234.5 {} +");
    SavedFiles next = saved(rig, "a", first.manifest);
    CHECK(next.uploaded_bytes > 0 && next.uploaded_bytes < 32 * KIB);
    check_round_trip(rig, next.manifest, "a");
}

TEST(increments, a_small_change_costs_little) {
    OWNED(Rig) rig = rig_open();
    SavedFiles files = saved_project(rig);
    EACH (change, STRINGS("echo >>2/f100", "rm 1/f001", "echo >3/f300a", "mv 4 5")) {
        run_in(rig, "a", arena_printf(scratch, "cd workspace; %s", *change));
        await_tick();
        files = saved(rig, "a", files.manifest);
        /* A folder's name has a say in where its packs end. */
        int64_t most = slice_starts_with(slice_of(*change), S("mv")) ? 12 * MIB : 4 * MIB;
        CHECK(files.uploaded_bytes > 0 && files.uploaded_bytes < most && files.read_bytes < most);
    }
    run_in(rig, "a", "echo more >>workspace/large");
    files = saved(rig, "a", files.manifest);
    CHECK(files.uploaded_bytes < 3 * MIB);
    check_round_trip(rig, files.manifest, "a");
}

TEST(increments, a_long_chain_ends_where_a_first_snapshot_would) {
    OWNED(Rig) rig = rig_open();
    SavedFiles files = saved_project(rig);
    for (int turn = 10; turn < 25; turn++) {
        run_in(rig, "a",
               arena_printf(scratch, "cd workspace; rm */f%d?; echo >>1/f0%d", turn, turn));
        files = saved(rig, "a", files.manifest);
    }
    SavedFiles fresh = saved(rig, "a", "");
    CHECK_TEXT(files.manifest, fresh.manifest);
    CHECK(fresh.read_bytes > 30 * MIB && files.size_bytes < 32 * MIB);
}

TEST(increments, a_change_that_keeps_size_and_mtime_is_seen) {
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a", "mkdir workspace; echo aa >workspace/f; touch -d @1 workspace/f");
    await_tick();
    SavedFiles files = saved(rig, "a", "");
    run_in(rig, "a", "echo bb >workspace/f; touch -d @1 workspace/f");
    check_round_trip(rig, saved(rig, "a", files.manifest).manifest, "a");
}

TEST(increments, a_write_to_a_mapped_page_is_seen) {
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a", "mkdir workspace; echo aa >workspace/f");
    SCOPED(Fd) fd = file_open(sandbox_path(rig, "a/workspace/f"), O_RDWR, 0, problem);
    char *page = mmap(NULL, 2, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(page != MAP_FAILED);
    fd_close(&fd);
    page[0] = 'b';
    await_tick();
    SavedFiles files = saved(rig, "a", "");
    page[1] = 'c'; /* the page is dirty already, so this changes no time */
    munmap(page, 2);
    CHECK(try_restore(rig, saved(rig, "a", files.manifest).manifest, "copy"));
    CHECK_TEXT(run_in(rig, "copy", "cat workspace/f"), "bc");
}

TEST(increments, nothing_is_taken_for_stored_but_what_the_parent_has) {
    OWNED(Rig) rig = rig_open();
    SavedFiles first = saved_project(rig);
    CHECK(path_remove(rig->blobs.folder, problem));
    CHECK(blob_store_open(&rig->blobs, rig->blobs.folder, problem));
    /* Without its owner's mark, it may be only an empty mount point. */
    CHECK(!snapshot_restore(&rig->snapshots, first.manifest, sandbox_path(rig, "b"), problem));
    CHECK(problem->transient);
    CHECK(blob_store_set_owner(&rig->blobs, "test", problem));
    SavedFiles next = saved(rig, "a", first.manifest);
    CHECK_INT(next.uploaded_bytes, first.size_bytes);
    check_round_trip(rig, next.manifest, "a");
}
