#include "common/wire/compress.h"
#include "services/driver/snapshots/manifest.h"
#include "services/snapshot/pack.h"
#include "tests/unit/snapshots/rig.h"

#include <stdio.h>
#include <time.h>

#define WORKSPACE \
    { ENTRY_FOLDER, 0, S("workspace"), 0700 }
#define ENTRIES(...)                                                                     \
    {                                                                                    \
        .entries = {(PackEntry[]){__VA_ARGS__}, COUNT_OF(((PackEntry[]){__VA_ARGS__})) } \
    }

static const char *blob_path(const Rig *rig, const char *id) {
    return arena_printf(scratch, "%s/%.2s/%s", rig->blobs.folder, id, id);
}

static void make_victim(const Rig *rig) {
    run_in(rig, "copy", "mkdir workspace; echo mine >workspace/file");
}

static void check_victim_untouched(const Rig *rig) {
    CHECK_TEXT(run_in(rig, "copy", "find; cat workspace/file"),
               ".\n./workspace\n./workspace/file\nmine");
}

TEST(damage, to_any_blob_is_reported_and_changes_nothing) {
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a", "mkdir -p workspace/a; noise 5M 0 >workspace/a/large; echo >workspace/z");
    SavedFiles files = saved(rig, "a", "");
    make_victim(rig);
    EACH (id, files.blobs) {
        const char *path = blob_path(rig, *id);
        SCOPED(Buf) bytes = {0};
        CHECK(file_read(path, &bytes, problem) && path_remove(path, problem));
        CHECK_FAILS(try_restore(rig, files.manifest, "copy"), ERR_SNAPSHOT_DAMAGED, *id);
        for (int flips = 0; flips < 2; flips++) {
            CHECK(flips == 0 || !try_restore(rig, files.manifest, "copy"));
            CHECK(error_is(problem, ERR_SNAPSHOT_DAMAGED) && !problem->transient);
            bytes.data[bytes.len / 2] ^= 1;
            CHECK(file_replace(path, buf_slice(&bytes), 0600, FILE_SURVIVES_CRASH, problem));
        }
        check_victim_untouched(rig);
    }
    const char *away = path_join(scratch, test_folder(), "away");
    CHECK(rename(rig->blobs.folder, away) == 0);
    CHECK_FAILS(try_restore(rig, files.manifest, "copy"), ERR_UNAVAILABLE, "is not there");
    CHECK(problem->transient && rename(away, rig->blobs.folder) == 0);
    check_round_trip(rig, files.manifest, "a");
}

static const char *store_compressed(const Rig *rig, Slice plain, int64_t *size) {
    SCOPED(Compressor) compressor = {0};
    SCOPED(Buf) bytes = {0};
    compress_frame(&compressor, &bytes, plain);
    *size = (int64_t)bytes.len;
    return blob_save(&rig->blobs, buf_slice(&bytes), scratch, problem);
}

static PackRef forge_pack(const Rig *rig, const Pack *pack) {
    Slice plain = wire_encode_in(scratch, &WIRE_PACK, pack);
    PackRef ref = {.content = {(int64_t)plain.len, (int64_t)pack->entries.count}};
    ref.id = store_compressed(rig, plain, &ref.size);
    return ref;
}

static const char *forge_manifest(const Rig *rig, PackRef *packs, size_t count) {
    SCOPED(Buf) bytes = {0};
    manifest_encode(&(Manifest){.packs = {packs, count}}, &bytes);
    return blob_save(&rig->blobs, buf_slice(&bytes), scratch, problem);
}

TEST(damage, a_forged_pack_is_refused) {
    OWNED(Rig) rig = rig_open();
    make_victim(rig);
    const PackEntry large = {ENTRY_LARGE_FILE, 1, S("large"), .size = 10};
    const PackEntry to_parent = {ENTRY_SYMLINK, 1, S("x"), .data = S("..")};
    const struct {
        const char *words;
        Pack first;
        Pack second;
    } cases[] = {
        {"impossible name", ENTRIES(WORKSPACE, {ENTRY_FOLDER, 1, S("..")})},
        {"impossible name", ENTRIES(WORKSPACE, {ENTRY_FILE, 1, S("../../x")})},
        {"impossible name", ENTRIES(WORKSPACE, {ENTRY_FILE, 1, S("/x")})},
        {"impossible name", ENTRIES(WORKSPACE, {ENTRY_FILE, 1, S("..\0x")})},
        {"impossible name", ENTRIES(WORKSPACE, {ENTRY_FILE, 1, slice_of(repeated("x", 256))})},
        {"outside its folders", ENTRIES({ENTRY_FOLDER, 0, S("journal"), 0700})},
        {"outside its folders", ENTRIES({ENTRY_SYMLINK, 0, S("home"), 0777, .data = S("..")})},
        {"outside its folders", ENTRIES(WORKSPACE, {ENTRY_FILE, -1, S("x")})},
        {"outside its folders", ENTRIES(WORKSPACE, to_parent, {ENTRY_FILE, 2, S("y")})},
        {"twice", ENTRIES(WORKSPACE, to_parent, {ENTRY_FOLDER, 1, S("x")})},
        {"twice", ENTRIES(WORKSPACE, to_parent, {ENTRY_FILE, 1, S("x")})},
        {"link to nothing", ENTRIES(WORKSPACE, {ENTRY_HARD_LINK, 1, S("x"), .link = 7})},
        {"impossible entry", ENTRIES(WORKSPACE, {ENTRY_FIFO, 1, S("x"), S_IFCHR | 0666})},
        {"impossible entry", ENTRIES(WORKSPACE, {99, 1, S("x")})},
        {"without its pieces", ENTRIES(WORKSPACE, large)},
        {"out of place", ENTRIES(WORKSPACE), {.data = S("x")}},
        {"out of place", ENTRIES(WORKSPACE, large), {.offset = INT64_MAX, .data = S("x")}},
        {"out of place", ENTRIES(WORKSPACE, large), {.offset = -1, .data = S("x")}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        PackRef packs[] = {forge_pack(rig, &cases[i].first), forge_pack(rig, &cases[i].second)};
        const char *manifest = forge_manifest(rig, packs, cases[i].second.data.len ? 2 : 1);
        CHECK_FAILS(try_restore(rig, manifest, "copy"), ERR_SNAPSHOT_DAMAGED, cases[i].words);
    }
    check_victim_untouched(rig);
}

TEST(damage, a_pack_may_hold_no_more_than_its_manifest_says) {
    OWNED(Rig) rig = rig_open();
    make_victim(rig);
    Slice much = slice_of(repeated("x", MIB));
    PackRef honest =
        forge_pack(rig, &(Pack)ENTRIES(WORKSPACE, {ENTRY_FILE, 1, S("x"), .data = much}));
    const PackContent lies[] = {{100, 2}, {honest.content.bytes, 1}, {-1, 2}, {INT64_MAX, 2}};
    for (size_t i = 0; i < COUNT_OF(lies); i++) {
        /* Enough that the helper gives up while the driver is still sending. */
        PackRef *packs = arena_alloc(scratch, 5000 * sizeof *packs);
        for (size_t j = 0; j < 5000; j++) {
            packs[j] = (PackRef){honest.id, honest.size, lies[i]};
        }
        CHECK_FAILS(try_restore(rig, forge_manifest(rig, packs, 5000), "copy"),
                    ERR_SNAPSHOT_DAMAGED, "pack");
    }
    PackRef timed = honest;
    SCOPED(Compressor) compressor = {0};
    timed.content.times = pack_take_times(&(Pack)ENTRIES(WORKSPACE), &compressor, scratch);
    CHECK_FAILS(try_restore(rig, forge_manifest(rig, &timed, 1), "copy"), ERR_SNAPSHOT_DAMAGED,
                "its times do not fit");
    CHECK_FAILS(try_restore(rig, honest.id, "copy"), ERR_SNAPSHOT_DAMAGED, "its manifest");
    const char *later = store_compressed(rig, S("\x81\xa7version\x03"), &(int64_t){0});
    CHECK_FAILS(try_restore(rig, later, "copy"), ERR_INVALID, "a later release");
    check_victim_untouched(rig);
}

TEST(damage, limits_hold_for_saving_and_restoring) {
    OWNED(Rig) rig = rig_open();
    run_in(rig, "a", "mkdir workspace; cd workspace; touch {1..20}; noise 8M 0 >large");
    SavedFiles files = saved(rig, "a", "");
    const char *folder = sandbox_path(rig, "a");
    rig->snapshots.max_bytes = 3 * MIB;
    EACH (parent, STRINGS("", files.manifest)) {
        CHECK_FAILS(snapshot_save(&rig->snapshots, folder, *parent, scratch, &files, problem),
                    ERR_TOO_LARGE, "up to 3 MiB");
    }
    CHECK_FAILS(try_restore(rig, files.manifest, "copy"), ERR_TOO_LARGE, "up to 3 MiB");
    rig->snapshots.max_entries = 10;
    CHECK_FAILS(snapshot_save(&rig->snapshots, folder, "", scratch, &files, problem), ERR_TOO_LARGE,
                "at workspace: a snapshot may hold up to 10 files");
    CHECK_FAILS(try_restore(rig, files.manifest, "copy"), ERR_TOO_LARGE, "up to 10 files");
    CHECK_FAILS(
        snapshot_save(&rig->snapshots, sandbox_path(rig, "copy"), "", scratch, &files, problem),
        ERR_NOT_FOUND, "no files");
}

typedef struct {
    const Rig *rig;
    const char *manifest;
} Doomed;

static void restore_in_vain(void *arg) {
    const Doomed *doomed = arg;
    CHECK_FAILS(try_restore(doomed->rig, doomed->manifest, "copy"), ERR_CANCELLED, "");
}

TEST(damage, a_cancelled_restore_leaves_nothing) {
    OWNED(Rig) rig = rig_open();
    make_victim(rig);
    run_in(rig, "a", "mkdir workspace; for i in {1..8}; do noise 8M $i >workspace/$i; done");
    FiberGroup group = {0};
    Doomed doomed = {rig, saved(rig, "a", "").manifest};
    group_spawn(&group, restore_in_vain, &doomed);
    while (!path_stat(sandbox_path(rig, "copy/snapshot-staging/workspace/1"), NULL)) {
        CHECK(group.members.count);
    }
    group_stop(&group);
    check_victim_untouched(rig);
}

TEST(stat_cache, trusts_no_time_within_the_present_tick) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    CHECK(ctime_is_past((struct timespec){now.tv_sec - 2, 1}));
    CHECK(!ctime_is_past((struct timespec){now.tv_sec + 60, 1}));
    CHECK(!ctime_is_past((struct timespec){now.tv_sec, 0}));
}
