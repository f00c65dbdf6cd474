#include "services/guest/survey.h"

#include "common/base/clock.h"
#include "common/io/file.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PROC_FILE_MAX_BYTES 2048
#define SHM_FILE_BYTES KIB /* what the kernel spends on an empty one */

/* Columns of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_STATE = 3,
    STAT_FIRST_TIME = 14,
    STAT_LAST_TIME = 17,
    STAT_THREADS = 20,
    STAT_RESIDENT_PAGES = 24,
};

typedef struct {
    Survey survey;
    SurveyDepth depth;
    int64_t mapped_shm_bytes;
} Surveyor;

int64_t own_cpu_ms(void) {
    return clock() / (CLOCKS_PER_SEC / SECOND_MS);
}

int64_t number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? strtoll(found + strlen(label), NULL, 10) : 0;
}

static bool read_proc(pid_t pid, const char *name, char text[PROC_FILE_MAX_BYTES]) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    SCOPED(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t len = fd < 0 ? 0 : read(fd, text, PROC_FILE_MAX_BYTES - 1);
    text[max_int(len, 0)] = '\0';
    return len > 0;
}

/* "PID (NAME) STATE ...", where NAME may hold anything. */
static bool read_stat(pid_t pid, FamilyUse *process) {
    char text[PROC_FILE_MAX_BYTES];
    const char *name = read_proc(pid, "stat", text) ? strchr(text, '(') : NULL;
    const char *name_end = name ? strrchr(name, ')') : NULL;
    if (!name_end) {
        return false;
    }
    snprintf(process->name, sizeof process->name, "%.*s", (int)(name_end - name - 1), name + 1);
    Slice rest = slice_skip(slice_of(name_end), strlen(") "));
    for (int column = STAT_STATE; column <= STAT_RESIDENT_PAGES; column++) {
        int64_t value = 0;
        slice_to_int(slice_split(&rest, ' '), &value);
        if (column >= STAT_FIRST_TIME && column <= STAT_LAST_TIME) {
            process->uses[USE_CPU_TICKS] += value;
        } else if (column == STAT_THREADS) {
            process->uses[USE_TASKS] = max_int(value, 1);
        } else if (column == STAT_RESIDENT_PAGES) {
            process->uses[USE_MEMORY_BYTES] = value * getpagesize();
        }
    }
    return true;
}

const FamilyUse *survey_find(const Survey *survey, int64_t family) {
    EACH (found, survey->families) {
        if (found->family == family) {
            return found;
        }
    }
    return NULL;
}

static void add_process(Survey *survey, const FamilyUse *process) {
    FamilyUse *sum = (FamilyUse *)survey_find(survey, process->family);
    if (!sum) {
        sum = ARRAY_PUSH(&survey->arena, &survey->families);
        sum->family = process->family;
    }
    for (size_t use = 0; use < USE_KINDS; use++) {
        sum->uses[use] += process->uses[use];
        survey->totals[use] += process->uses[use];
    }
    if (process->uses[USE_MEMORY_BYTES] >= sum->largest_bytes) {
        sum->largest_bytes = process->uses[USE_MEMORY_BYTES];
        memcpy(sum->name, process->name, sizeof sum->name);
    }
}

/* Of a process that is not dumpable, only `stat` can be read, and its figure stands. */
static void count(void *arg, pid_t pid, int64_t family) {
    Surveyor *surveyor = arg;
    FamilyUse process = {family};
    char text[PROC_FILE_MAX_BYTES];
    if (!read_stat(pid, &process)) {
        return;
    }
    if (surveyor->depth == SURVEY_MEMORY && read_proc(pid, "smaps_rollup", text)) {
        int64_t shared = number_after(text, "\nPss_Shmem:") * KIB;
        surveyor->mapped_shm_bytes += shared;
        process.uses[USE_MEMORY_BYTES] =
            shared + (number_after(text, "\nPss_Anon:") + number_after(text, "\nSwapPss:")) * KIB;
    } else if (surveyor->depth == SURVEY_WRITES && read_proc(pid, "io", text)) {
        /* The second is 0 where the files are on a tmpfs. */
        int64_t dirtied = number_after(text, "\nwrite_bytes:");
        process.uses[USE_WRITTEN_BYTES] = dirtied ? dirtied : number_after(text, "\nwchar:");
    }
    add_process(&surveyor->survey, &process);
}

static int64_t shm_bytes(void) {
    struct statvfs shm = {0};
    statvfs("/dev/shm", &shm);
    return (int64_t)((shm.f_blocks - shm.f_bfree) * shm.f_frsize) +
           (int64_t)(shm.f_files - shm.f_ffree) * SHM_FILE_BYTES;
}

Survey survey_take(SurveyDepth depth) {
    Surveyor surveyor = {.depth = depth};
    families_visit(count, &surveyor);
    surveyor.survey.totals[USE_MEMORY_BYTES] += max_int(shm_bytes() - surveyor.mapped_shm_bytes, 0);
    return surveyor.survey;
}

void survey_free(Survey *survey) {
    arena_free(&survey->arena);
    *survey = (Survey){0};
}

void survey_keep(Survey *kept, Survey *latest) {
    survey_free(kept);
    *kept = *latest;
    *latest = (Survey){0};
}

const FamilyUse *survey_top_riser(const Survey *survey, const Survey *before, Use use,
                                  int64_t *rise) {
    const FamilyUse *top = NULL;
    *rise = 0;
    EACH (now, survey->families) {
        const FamilyUse *then = survey_find(before, now->family);
        int64_t change = now->uses[use] - (then ? then->uses[use] : 0);
        if (change > *rise) {
            top = now;
            *rise = change;
        }
    }
    return top;
}
