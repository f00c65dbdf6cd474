#include "services/driver/providers/local/cgroup_home.h"

#include "common/io/file.h"

#include <fcntl.h>
#include <unistd.h>

#define SERVICES_CGROUP "outboard-services"
#define MOVE_ROUNDS 5

static const char *const CONTROL_NAMES[CONTROLS] = {"memory", "pids", "cpu"};

bool cgroup_set(const char *folder, const char *name, Slice value, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *path = path_join(&arena, folder, name);
    SCOPED(Fd) fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, value.data, value.len) < 0) {
        return fail_errno(err, "cannot write %s", path);
    }
    return true;
}

/* Returns nothing if the file cannot be read. */
static Slice content_of(const char *folder, const char *name, Arena *arena) {
    SCOPED(Buf) content = {0};
    file_read(path_join(arena, folder, name), &content, IGNORE_ERROR);
    return slice_trim(arena_copy(arena, buf_slice(&content)));
}

static bool lists(Slice list, char separator, const char *word) {
    while (list.len) {
        if (slice_is(slice_split(&list, separator), word)) {
            return true;
        }
    }
    return false;
}

static Slice column(Slice line, int number) {
    while (--number) {
        slice_split(&line, ' ');
    }
    return slice_split(&line, ' ');
}

/* Each line is "ID:CONTROLLERS:PATH". `controller` is NULL for version 2, here and below. */
static Slice own_path(Slice memberships, const char *controller) {
    while (memberships.len) {
        Slice line = slice_split(&memberships, '\n');
        slice_split(&line, ':');
        Slice controllers = slice_split(&line, ':');
        if (controller ? lists(controllers, ',', controller) : !controllers.len) {
            return line;
        }
    }
    return S("");
}

/* Each line is "ID PARENT DEVICE ROOT PLACE ... - TYPE SOURCE OPTIONS". */
static const char *own_folder(const char *proc_folder, const char *controller, Arena *arena) {
    SCOPED(Arena) scratch = {0};
    Slice own = own_path(content_of(proc_folder, "cgroup", &scratch), controller);
    for (Slice rest = content_of(proc_folder, "mountinfo", &scratch); own.len && rest.len;) {
        Slice line = slice_split(&rest, '\n');
        Slice kind = slice_skip(line, slice_find(line, S(" - ")));
        Slice root = column(line, 4);
        Slice below = own;
        slice_take_suffix(&root, S("/"));
        if (slice_is(column(kind, 3), controller ? "cgroup" : "cgroup2") &&
            (!controller || lists(column(kind, 5), ',', controller)) &&
            slice_take_prefix(&below, root)) {
            Slice place = column(line, 5);
            slice_take_suffix(&below, S("/"));
            return arena_printf(arena, "%.*s%.*s", SLICE_ARG(place), SLICE_ARG(below));
        }
    }
    return NULL;
}

static bool check_writable(const char *folder, Error *err) {
    return access(folder, W_OK) == 0 || fail_errno(err, "%s", folder);
}

static void move_processes_down(const char *folder) {
    SCOPED(Arena) arena = {0};
    const char *child = path_join(&arena, folder, SERVICES_CGROUP);
    mkdir(child, 0755);
    for (Slice pids = content_of(folder, "cgroup.procs", &arena); pids.len;) {
        cgroup_set(child, "cgroup.procs", slice_split(&pids, '\n'), IGNORE_ERROR);
    }
}

static bool open_version_2(const char *own, Arena *arena, CgroupHome *out, Error *err) {
    Slice above = slice_of(own);
    slice_take_suffix(&above, S("/" SERVICES_CGROUP));
    const char *folder = arena_text(arena, above);
    Slice offered = content_of(folder, "cgroup.controllers", arena);
    if (!lists(offered, ' ', "memory") || !lists(offered, ' ', "pids")) {
        return fail(err, ERR_UNAVAILABLE, "%s lacks the memory or pids controller", folder);
    }
    if (!check_writable(folder, err)) {
        return false;
    }
    /* The topmost cgroup, which has no type, is exempt from the rule. */
    bool topmost = !path_stat(path_join(arena, folder, "cgroup.type"), NULL);
    bool enabled = false;
    for (int round = 0; round < MOVE_ROUNDS && !enabled; round++) {
        if (!topmost) {
            move_processes_down(folder);
        }
        enabled = cgroup_set(folder, "cgroup.subtree_control", S("+memory +pids"), err);
    }
    if (enabled) {
        bool cpu = cgroup_set(folder, "cgroup.subtree_control", S("+cpu"), IGNORE_ERROR);
        *out = (CgroupHome){2, {folder, folder, cpu ? folder : NULL}};
    }
    return enabled;
}

bool cgroup_home_find(const char *proc_folder, Arena *arena, CgroupHome *out, Error *err) {
    CgroupHome home = {1};
    for (size_t i = 0; i < CONTROLS; i++) {
        home.folders[i] = own_folder(proc_folder, CONTROL_NAMES[i], arena);
    }
    if (!home.folders[CONTROL_MEMORY] || !home.folders[CONTROL_PIDS]) {
        const char *own = own_folder(proc_folder, NULL, arena);
        if (!own) {
            return fail(err, ERR_UNAVAILABLE, "none are mounted");
        }
        return open_version_2(own, arena, out, err);
    }
    if (!check_writable(home.folders[CONTROL_MEMORY], err) ||
        !check_writable(home.folders[CONTROL_PIDS], err)) {
        return false;
    }
    if (home.folders[CONTROL_CPU] && !check_writable(home.folders[CONTROL_CPU], IGNORE_ERROR)) {
        home.folders[CONTROL_CPU] = NULL;
    }
    *out = home;
    return true;
}
