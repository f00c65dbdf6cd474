#include "common/blob/collection.h"
#include "common/blob/parts.h"
#include "common/io/file.h"
#include "tests/unit/support/check.h"

#include <fcntl.h>

#define SHA256_OF_ABC "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

static BlobStore opened(void) {
    BlobStore store;
    CHECK(blob_store_open(&store, path_join(scratch, test_folder(), "new/blobs"), problem));
    return store;
}

TEST(blob, is_named_by_its_content_however_often_it_is_saved) {
    BlobStore store = opened();
    OWNED(BlobWriter) writer = blob_create(&store, problem);
    CHECK(writer && blob_write(writer, S("a"), problem) && blob_write(writer, S("bc"), problem));
    CHECK_TEXT(blob_commit(writer, scratch, problem), SHA256_OF_ABC);
    CHECK_TEXT(blob_save_file(&store, test_file("abc", S("abc")), scratch, problem), SHA256_OF_ABC);
    int64_t size = 0;
    SCOPED(Fd) fd = blob_open(&store, SHA256_OF_ABC, &size, problem);
    CHECK(fd >= 0 && size == 3);
}

TEST(blob, a_large_file_comes_back_whole) {
    BlobStore store = opened();
    const char *content = repeated("a line of a large file\n", 30000);
    const char *id =
        blob_save_file(&store, test_file("large", slice_of(content)), scratch, problem);
    SCOPED(Buf) loaded = {0};
    CHECK(id && blob_load(&store, id, &loaded, problem));
    CHECK_TEXT(loaded, content);
}

TEST(blob, one_that_is_not_committed_leaves_nothing) {
    BlobStore store = opened();
    BlobWriter *writer = blob_create(&store, problem);
    CHECK(writer && blob_write(writer, S("abc"), problem));
    blob_writer_free(writer);
    Strings drafts = {0};
    CHECK(folder_list(path_join(scratch, store.folder, "drafts"), scratch, &drafts, problem));
    CHECK_INT(drafts.count, 0);
    CHECK_FAILS(blob_open(&store, SHA256_OF_ABC, NULL, problem) >= 0, ERR_NOT_FOUND, "must share");
}

TEST(blob, only_a_digest_is_an_id) {
    BlobStore store = opened();
    const char *refused[] = {"", SHA256_OF_ABC "0", repeated("z", 64), repeated("../a", 16)};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        CHECK_FAILS(blob_open(&store, refused[i], NULL, problem) >= 0, ERR_INVALID,
                    "not a blob id");
    }
}

TEST(blob, is_not_removed_once_renewed_or_saved_again) {
    BlobStore store = opened();
    const char *path = path_join(scratch, store.folder, "ba/" SHA256_OF_ABC);
    const struct timespec long_ago[2] = {{1}, {1}};
    bool removed = false;
    CHECK(blob_save(&store, S("abc"), scratch, problem));
    CHECK(utimensat(AT_FDCWD, path, long_ago, 0) == 0 && blob_renew(&store, SHA256_OF_ABC));
    CHECK(blob_remove(&store, SHA256_OF_ABC, 5000, &removed, problem) && !removed);
    CHECK(utimensat(AT_FDCWD, path, long_ago, 0) == 0);
    CHECK(blob_save(&store, S("abc"), scratch, problem));
    CHECK(blob_remove(&store, SHA256_OF_ABC, 5000, &removed, problem) && !removed);
    CHECK(utimensat(AT_FDCWD, path, long_ago, 0) == 0);
    CHECK(blob_remove(&store, SHA256_OF_ABC, 5000, &removed, problem) && removed);
    CHECK(!blob_renew(&store, SHA256_OF_ABC));
}

static const char *saved_in_parts(BlobBatch *batch, Slice content, const char *former) {
    SCOPED(PartsWriter) writer = {batch, former};
    for (Slice rest = content; rest.len; rest = slice_skip(rest, 50000)) {
        CHECK(parts_write(&writer, slice_head(rest, 50000), problem));
    }
    const char *id = parts_commit(&writer, scratch, problem);
    CHECK_TEXT(id, sha256_hex(content, scratch));
    int64_t size = 0;
    SCOPED(Fd) fd = parts_open(batch->store, id, &size, problem);
    SCOPED(Buf) loaded = {0};
    CHECK(fd >= 0 && fd_read(fd, &loaded, content.len + 1, problem));
    CHECK(size == (int64_t)content.len && slice_equal(buf_slice(&loaded), content));
    return id;
}

TEST(parts, of_a_new_version_are_few_and_damage_to_them_is_noticed) {
    BlobStore store = opened();
    SCOPED(Buf) text = {0};
    for (int line = 0; line < 300000; line++) {
        buf_printf(&text, "+%d\n", line);
    }
    SCOPED(BlobBatch) first = {&store};
    const char *id = saved_in_parts(&first, buf_slice(&text), "");
    SCOPED(BlobBatch) second = {&store};
    saved_in_parts(&second, slice_skip(buf_slice(&text), 1000), id);
    CHECK(second.uploaded_bytes > 0 && second.uploaded_bytes <= PART_MAX_BYTES);
    const char *plain = saved_in_parts(&second, slice_head(buf_slice(&text), PART_MAX_BYTES), id);
    CHECK(blob_renew(&store, plain));

    SCOPED(Buf) list = {0};
    CHECK(parts_read_list(&store, id, &list, problem));
    Slice rest = buf_slice(&list);
    const char *part = arena_text(scratch, slice_head(slice_split(&rest, '\n'), strlen(id)));
    CHECK(blob_remove(&store, part, INT64_MAX, &(bool){false}, problem));
    CHECK_FAILS(parts_open(&store, id, NULL, problem) >= 0, ERR_NOT_FOUND, "lacks a blob");
    test_file(arena_printf(scratch, "new/blobs/lists/%s", id), rest);
    CHECK_FAILS(parts_open(&store, id, NULL, problem) >= 0, ERR_BLOB_DAMAGED, id);
}
