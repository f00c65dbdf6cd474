/* Folders stand in for the kernel's, so that each layout can be tried on any host. */
#include "services/driver/providers/local/cgroup.h"

#include "tests/unit/support/check.h"

static const char *at(const char *path) {
    return path_join(scratch, test_folder(), path);
}

static void put(const char *folder, const char *name, const char *content) {
    CHECK(folder_make(at(folder), 0755, problem));
    test_file(path_join(scratch, folder, name), slice_of(content));
}

static Slice content(const char *path) {
    SCOPED(Buf) text = {0};
    CHECK(file_read(at(path), &text, problem));
    return arena_copy(scratch, buf_slice(&text));
}

static const char *mounted(const char *root, const char *place, const char *kind) {
    return arena_printf(scratch, "30 23 0:26 %s %s rw,relatime shared:4 - %s\n", root, at(place),
                        kind);
}

static void lay_out_version_2(const char *controllers) {
    put("proc", "cgroup", "0::/unit\n");
    put("proc", "mountinfo", mounted("/", "fs", "cgroup2 cgroup2 rw,nsdelegate"));
    put("fs/unit", "cgroup.controllers", controllers);
    put("fs/unit", "cgroup.type", "domain\n");
    put("fs/unit", "cgroup.procs", "41\n");
    put("fs/unit", "cgroup.subtree_control", "");
    put("fs/unit/outboard-services", "cgroup.procs", "");
}

TEST(cgroup, version_2_is_used_below_our_own_and_found_again_by_a_successor) {
    lay_out_version_2("cpuset cpu io memory pids\n");
    CgroupHome home;
    CHECK(cgroup_home_find(at("proc"), scratch, &home, problem));
    CHECK_TEXT(content("fs/unit/outboard-services/cgroup.procs"), "41");
    put("proc", "cgroup", "0::/unit/outboard-services\n");
    CHECK(cgroup_home_find(at("proc"), scratch, &home, problem));
    CHECK_INT(home.version, 2);
    CHECK_TEXT(home.folders[CONTROL_CPU], at("fs/unit"));

    EACH (name, STRINGS("cgroup.procs", "memory.max", "memory.events", "pids.max", "cpu.max")) {
        put("fs/unit/box", *name, "");
    }
    SCOPED(CgroupFds) fds = {0};
    CHECK(cgroup_make(&home, "box", &(Limits){8 * GIB, 1000, 2}, &fds, problem));
    CHECK(fds.members[0] && !fds.members[1] && fds.oom_kills);
    CHECK_TEXT(content("fs/unit/box/memory.max"), SLICE_INT(9 * GIB));
    CHECK_TEXT(content("fs/unit/box/pids.max"), "1192");
    CHECK_TEXT(content("fs/unit/box/cpu.max"), "200000");
}

TEST(cgroup, nothing_is_moved_where_the_controllers_are_not_delegated) {
    lay_out_version_2("cpu pids\n");
    CHECK_FAILS(cgroup_home_find(at("proc"), scratch, &(CgroupHome){0}, problem), ERR_UNAVAILABLE,
                "lacks the memory or pids controller");
    CHECK_TEXT(content("fs/unit/outboard-services/cgroup.procs"), "");
}

TEST(cgroup, version_1_is_found_in_a_container_that_sees_only_its_own_part) {
    put("proc", "cgroup", "5:cpuset:/\n4:memory:/box/us\n3:cpu,cpuacct:/box\n2:pids:/box\n0::/\n");
    put("proc", "mountinfo",
        arena_printf(scratch, "%s%s%s%s", mounted("/", "cpuset", "cgroup cgroup rw,cpuset"),
                     mounted("/box", "memory", "cgroup cgroup rw,memory"),
                     mounted("/box", "cpu", "cgroup cgroup rw,cpu,cpuacct"),
                     mounted("/box", "pids", "cgroup cgroup rw,pids")));
    EACH (folder, STRINGS("memory/us", "cpu", "pids")) {
        put(*folder, "tasks", "");
    }
    CgroupHome home;
    CHECK(cgroup_home_find(at("proc"), scratch, &home, problem));
    CHECK_INT(home.version, 1);
    CHECK_TEXT(home.folders[CONTROL_MEMORY], at("memory/us"));
    CHECK_TEXT(home.folders[CONTROL_CPU], at("cpu"));
}
