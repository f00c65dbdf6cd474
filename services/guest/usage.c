#include "services/guest/usage.h"

#include "common/io/file.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PROC_FILE_MAX_BYTES 2048
#define SHM_FILE_BYTES KIB /* The kernel spends this on an empty file. */

/* Columns of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_STATE = 3,
    STAT_FIRST_TIME = 14,
    STAT_LAST_TIME = 17,
    STAT_THREADS = 20,
    STAT_RESIDENT_PAGES = 24,
};

typedef struct {
    UsageSample sample;
    SampleDepth depth;
    int64_t mapped_shm_bytes;
} Sampler;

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

/* The file reads "PID (NAME) STATE ...", where NAME may hold anything. */
static bool read_stat(pid_t pid, TreeUsage *process) {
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

const TreeUsage *sample_find(const UsageSample *sample, int64_t tree) {
    EACH (found, sample->trees) {
        if (found->tree == tree) {
            return found;
        }
    }
    return NULL;
}

static void add_process(UsageSample *sample, const TreeUsage *process) {
    TreeUsage *sum = (TreeUsage *)sample_find(sample, process->tree);
    if (!sum) {
        sum = ARRAY_PUSH(&sample->arena, &sample->trees);
        sum->tree = process->tree;
    }
    for (size_t use = 0; use < USE_KINDS; use++) {
        sum->uses[use] += process->uses[use];
        sample->totals[use] += process->uses[use];
    }
    if (process->uses[USE_MEMORY_BYTES] >= sum->largest_bytes) {
        sum->largest_bytes = process->uses[USE_MEMORY_BYTES];
        memcpy(sum->name, process->name, sizeof sum->name);
    }
}

/* Of a process that is not dumpable, only `stat` can be read, and its figure stands. */
static void count(void *arg, pid_t pid, int64_t tree) {
    Sampler *sampler = arg;
    TreeUsage process = {tree};
    char text[PROC_FILE_MAX_BYTES];
    if (!read_stat(pid, &process)) {
        return;
    }
    if (sampler->depth == SAMPLE_MEMORY && read_proc(pid, "smaps_rollup", text)) {
        int64_t shared = number_after(text, "\nPss_Shmem:") * KIB;
        sampler->mapped_shm_bytes += shared;
        process.uses[USE_MEMORY_BYTES] =
            shared + (number_after(text, "\nPss_Anon:") + number_after(text, "\nSwapPss:")) * KIB;
    } else if (sampler->depth == SAMPLE_WRITES && read_proc(pid, "io", text)) {
        /* The second is 0 where the files are on a tmpfs. */
        int64_t dirtied = number_after(text, "\nwrite_bytes:");
        process.uses[USE_WRITTEN_BYTES] = dirtied ? dirtied : number_after(text, "\nwchar:");
    }
    add_process(&sampler->sample, &process);
}

static int64_t shm_bytes(void) {
    struct statvfs shm = {0};
    statvfs("/dev/shm", &shm);
    return (int64_t)((shm.f_blocks - shm.f_bfree) * shm.f_frsize) +
           (int64_t)(shm.f_files - shm.f_ffree) * SHM_FILE_BYTES;
}

UsageSample sample_take(SampleDepth depth) {
    Sampler sampler = {.depth = depth};
    trees_visit(count, &sampler);
    sampler.sample.totals[USE_MEMORY_BYTES] += max_int(shm_bytes() - sampler.mapped_shm_bytes, 0);
    return sampler.sample;
}

void sample_free(UsageSample *sample) {
    arena_free(&sample->arena);
    *sample = (UsageSample){0};
}

void sample_keep(UsageSample *kept, UsageSample *latest) {
    sample_free(kept);
    *kept = *latest;
    *latest = (UsageSample){0};
}

const TreeUsage *sample_top_riser(const UsageSample *sample, const UsageSample *before, Use use,
                                  int64_t *rise) {
    const TreeUsage *top = NULL;
    *rise = 0;
    EACH (now, sample->trees) {
        const TreeUsage *then = sample_find(before, now->tree);
        int64_t change = now->uses[use] - (then ? then->uses[use] : 0);
        if (change > *rise) {
            top = now;
            *rise = change;
        }
    }
    return top;
}
