#include "services/driver/sandboxes/journal.h"

#include "common/io/file.h"
#include "common/io/offload.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* A write within one page is whole or absent, however the process ends. */
#define PAGE_BYTES (4 * KIB)
#define STAMP_FILE "last-write"
#define GAPS_FILE "has-gaps"

static char boot_id[64];

/* This never waits for a disk, and must not let another fiber run. */
static void read_boot_id(void) {
    SCOPED(Fd) fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (read(fd, boot_id, sizeof boot_id - 1) > 0) {
        boot_id[strcspn(boot_id, "\n")] = '\0';
    }
}

static const char *journal_name(int64_t incarnation, Arena *arena) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_boot_id);
    return arena_printf(arena, "%" PRId64 "-boot-%s", incarnation, boot_id);
}

bool journal_create(const char *sandbox_folder, int64_t incarnation, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *parent = path_join(&arena, sandbox_folder, "journal");
    const char *current = journal_name(incarnation, &arena);
    Strings names = {0};
    if (!folder_make(parent, 0700, err) || !folder_list(parent, &arena, &names, err)) {
        return false;
    }
    EACH (name, names) {
        if (!text_equal(*name, current) &&
            !text_equal(*name, journal_name(incarnation - 1, &arena))) {
            path_remove(path_join(&arena, parent, *name), IGNORE_ERROR);
        }
    }
    return folder_make(path_join(&arena, parent, current), 0700, err);
}

LatestJournal journal_latest(const char *sandbox_folder) {
    SCOPED(Arena) arena = {0};
    const char *parent = path_join(&arena, sandbox_folder, "journal");
    Strings names = {0};
    folder_list(parent, &arena, &names, IGNORE_ERROR);
    LatestJournal latest = {0};
    const char *path = sandbox_folder;
    EACH (name, names) {
        Slice rest = slice_of(*name);
        int64_t incarnation = 0;
        if (slice_to_int(slice_split(&rest, '-'), &incarnation) &&
            incarnation > latest.incarnation) {
            latest.incarnation = incarnation;
            path = path_join(&arena, parent, *name);
        }
    }
    struct stat status;
    latest.written_ms = path_stat(path, &status) ? status.st_mtime * SECOND_MS : clock_now_ms();
    return latest;
}

int64_t journal_stamp_ms(const char *sandbox_folder) {
    SCOPED(Arena) arena = {0};
    return file_number(path_join(&arena, sandbox_folder, STAMP_FILE));
}

/* Stamps only grow, so each covers the one before it. */
bool journal_stamp(const char *sandbox_folder, int64_t stamp_ms, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *path = path_join(&arena, sandbox_folder, STAMP_FILE);
    SCOPED(Fd) fd = file_open(path, O_WRONLY | O_CREAT, 0600, err);
    return fd >= 0 && fd_write(fd, SLICE_INT(stamp_ms), err);
}

static const char *journal_path(const char *sandbox_folder, int64_t incarnation, Arena *arena) {
    return arena_printf(arena, "%s/journal/%s", sandbox_folder, journal_name(incarnation, arena));
}

bool journal_carry_over(const char *sandbox_folder, int64_t incarnation) {
    SCOPED(Arena) arena = {0};
    const char *parent = path_join(&arena, sandbox_folder, "journal");
    const char *journal = journal_path(sandbox_folder, incarnation, &arena);
    Slice prefix = slice_of(arena_printf(&arena, "%" PRId64 "-", incarnation));
    Strings names = {0};
    if (!path_stat(journal, NULL)) {
        folder_list(parent, &arena, &names, IGNORE_ERROR);
    }
    EACH (name, names) {
        const char *earlier = path_join(&arena, parent, *name);
        if (slice_starts_with(slice_of(*name), prefix) &&
            file_replace(path_join(&arena, earlier, GAPS_FILE), S(""), 0600, FILE_SURVIVES_CRASH,
                         IGNORE_ERROR)) {
            path_rename(earlier, journal, IGNORE_ERROR);
        }
    }
    return path_stat(path_join(&arena, journal, GAPS_FILE), NULL);
}

bool journal_read(const char *sandbox_folder, int64_t incarnation, const char *step_id,
                  Arena *arena, Record *out, Error *err) {
    const char *journal = journal_path(sandbox_folder, incarnation, arena);
    Record record = {path_join(arena, journal, step_id)};
    SCOPED(Buf) content = {0};
    if (!file_read(record.path, &content, err)) {
        if (!error_is(err, ERR_NOT_FOUND)) {
            return false;
        }
        bool is_whole =
            path_stat(journal, NULL) && !path_stat(path_join(arena, journal, GAPS_FILE), NULL);
        record.state = is_whole ? RECORD_UNSEEN : RECORD_GONE;
    } else if (content.len == 0) {
        record.state = RECORD_BEGUN;
    } else {
        record.outcome = wire_decode(arena, &WIRE_OUTCOME, buf_slice(&content), IGNORE_ERROR);
        record.state = record.outcome ? RECORD_DONE : RECORD_GONE;
    }
    *out = record;
    return true;
}

bool journal_begin(const char *sandbox_folder, int64_t incarnation, const char *step_id,
                   Arena *arena, Record *out, Error *err) {
    const char *path = path_join(arena, journal_path(sandbox_folder, incarnation, arena), step_id);
    Record record = {path, RECORD_UNSEEN};
    Error refusal;
    SCOPED(Fd) made = file_open(path, O_WRONLY | O_CREAT | O_EXCL, 0600, &refusal);
    if (made < 0 && !journal_read(sandbox_folder, incarnation, step_id, arena, &record, err)) {
        return false;
    }
    if (made < 0 && record.state == RECORD_UNSEEN) {
        *err = refusal;
        return false;
    }
    *out = record;
    return true;
}

typedef struct {
    const char *path;
    Slice content;
} RecordWrite;

/* In place where that is safe: ext4 answers a rename over a file by starting to write it out. */
static bool fill(void *arg, Error *err) {
    const RecordWrite *pending = arg;
    if (pending->content.len > PAGE_BYTES) {
        return file_replace(pending->path, pending->content, 0600, FILE_SURVIVES_CRASH, err);
    }
    SCOPED(Fd) fd = file_open(pending->path, O_WRONLY, 0, err);
    if (fd < 0) {
        return false;
    }
    if (!fd_write(fd, pending->content, err)) {
        return error_wrap(err, "%s", pending->path);
    }
    return true;
}

bool journal_finish(const Record *record, const Outcome *outcome, Error *err) {
    SCOPED(Buf) content = {0};
    wire_encode(&content, &WIRE_OUTCOME, outcome);
    return offload(fill, &(RecordWrite){record->path, buf_slice(&content)}, err);
}
