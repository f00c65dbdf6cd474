#include "services/driver/providers/local/jail.h"

#include "common/io/file.h"
#include "services/driver/providers/local/image.h"
#include "services/driver/providers/provider.h"

#include <glob.h>
#include <limits.h>
#include <unistd.h>

#define IMPORT_PATH "/image"
#define PASS_THROUGH 0711
#define OPEN_TO_ALL 0755
#define ALL "ca-certificates.crt"
#define ADDED "outboard.pem"
#define APT "outboard-apt.conf"
#define WGET "outboard-wgetrc"

#define SEARCH_PATH                                                                            \
    HOME_PATH "/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/" \
              "local/go/bin"

/*
 * A sandbox gets only those parts of the host's /etc that toolchains need, and none holds a
 * credential. Every mount slows a start, so all is copied but what changes as packages are
 * installed.
 */
static const char *const MOUNTED_CONFIG[] = {"/etc/alternatives", "/etc/ld.so.cache"};
static const char *const COPIED_CONFIG[] = {
    "/etc/ld.so.conf*",   "/etc/ssl/openssl.cnf",   "/etc/os-release",     "/etc/debian_version",
    "/etc/protocols",     "/etc/services",          "/etc/mime.types",     "/etc/terminfo",
    "/etc/fonts",         "/etc/python3*",          "/etc/java-*-openjdk", "/etc/maven/m2.conf",
    "/etc/maven/logging", "/etc/ssl/certs/*.[0-9]", "/etc/ssl/certs/java",
};

/* Places below /usr where people keep configuration and checkouts. */
static const char *const HIDDEN[] = {"/usr/local/etc", "/usr/local/var", "/usr/local/src",
                                     "/usr/src", "/usr/etc"};

static const struct {
    const char *name;
    const char *content;
} OWN_CONFIG[] = {
    {"passwd", "agent:x:1000:1000:agent:" HOME_PATH ":/bin/bash\n"
               "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"},
    {"group", "agent:x:1000:\nnogroup:x:65534:\n"},
    {"hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"},
    {"nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
    {"resolv.conf", "nameserver 127.0.0.1\n"},
    {"gitconfig", SANDBOX_GITCONFIG},
};

static void add(Jail *jail, Strings args) {
    strings_extend(&jail->arena, &jail->host_args, args);
}

static void share_system(Jail *jail) {
    add(jail, STRINGS("--ro-bind", "/usr", "/usr"));
    EACH (path, STRINGS("/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")) {
        char target[PATH_MAX] = "";
        bool link = readlink(*path, target, sizeof target - 1) > 0;
        add(jail, link ? STRINGS("--symlink", arena_text(&jail->arena, slice_of(target)), *path)
                       : STRINGS("--ro-bind-try", *path, *path));
    }
}

static void hide(Jail *jail, const char *path, Strings shared) {
    const char *real = path_resolve(path, &jail->arena, IGNORE_ERROR);
    EACH (folder, shared) {
        if (real && path_within(real, *folder)) {
            add(jail, STRINGS("--tmpfs", real, "--remount-ro", real));
            return;
        }
    }
}

static bool share_toolchains(Jail *jail, const Settings *settings, Error *err) {
    Strings shared = STRINGS("/usr");
    SCOPED(Buf) search_path = {0};
    for (Slice rest = slice_of(settings->sandbox_toolchains); rest.len;) {
        const char *listed = arena_text(&jail->arena, slice_trim(slice_split(&rest, ':')));
        const char *folder = path_resolve(listed, &jail->arena, err);
        if (!folder) {
            return error_wrap(err, "OUTBOARD_SANDBOX_TOOLCHAINS");
        }
        add(jail, STRINGS("--ro-bind", folder, folder));
        strings_add(&jail->arena, &shared, folder);
        buf_printf(&search_path, "%s/bin:", folder);
    }
    buf_add(&search_path, S(SEARCH_PATH));
    add(jail, STRINGS("--setenv", "PATH", arena_text(&jail->arena, buf_slice(&search_path))));
    /* Ours first, as it may lie within one of the others. */
    hide(jail, settings->blob_dir, shared);
    hide(jail, settings->data_dir, shared);
    for (size_t i = 0; i < COUNT_OF(HIDDEN); i++) {
        hide(jail, HIDDEN[i], shared);
    }
    return true;
}

/* Over what is there, since the sandboxes of an earlier driver may be using it. */
static void copy_config(Arena *arena, const char *folder) {
    ProcessSpec spec = {STRINGS("cp", "-RH", "--parents", "--remove-destination", "--preserve=mode",
                                "--target-directory", folder)};
    for (size_t i = 0; i < COUNT_OF(COPIED_CONFIG); i++) {
        glob_t found = {0};
        glob(COPIED_CONFIG[i], 0, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc; j++) {
            strings_add(arena, &spec.argv, arena_text(arena, slice_of(found.gl_pathv[j])));
        }
        globfree(&found);
    }
    /* What we cannot read, no sandbox could. */
    SCOPED(ProcessOutput) output = {0};
    process_run(&spec, S(""), deadline_in(MINUTE_MS), &output, IGNORE_ERROR);
}

static bool make_open_folder(const char *path, Error *err) {
    if (!folder_make(path, OPEN_TO_ALL, err)) {
        return false;
    }
    if (chmod(path, OPEN_TO_ALL) != 0) {
        return fail_errno(err, "cannot open %s to sandboxes", path);
    }
    return true;
}

static bool mount_config(Jail *jail, const char *folder, const char *path, Error *err) {
    struct stat status;
    if (!path_stat(path, &status)) {
        return true;
    }
    add(jail, STRINGS("--ro-bind-try", path, path));
    const char *point = arena_printf(&jail->arena, "%s%s", folder, path);
    return path_stat(point, NULL) ||
           (S_ISDIR(status.st_mode) ? folder_make(point, OPEN_TO_ALL, err)
                                    : file_replace(point, S(""), 0644, FILE_SURVIVES_CRASH, err));
}

static bool provide_config(Jail *jail, const char *folder, Error *err) {
    const char *etc = path_join(&jail->arena, folder, "etc");
    jail->certificates = arena_printf(&jail->arena, "%s" HOST_CERTIFICATES, folder);
    bool made = make_open_folder(etc, err) &&
                make_open_folder(path_join(&jail->arena, etc, "ssl"), err) &&
                make_open_folder(jail->certificates, err);
    certificates_add_args(HOST_CERTIFICATES, &jail->arena, &jail->host_args);
    copy_config(&jail->arena, folder);
    add(jail, STRINGS("--ro-bind", etc, "/etc"));
    for (size_t i = 0; made && i < COUNT_OF(MOUNTED_CONFIG); i++) {
        made = mount_config(jail, folder, MOUNTED_CONFIG[i], err);
    }
    for (size_t i = 0; made && i < COUNT_OF(OWN_CONFIG); i++) {
        made = file_replace(path_join(&jail->arena, etc, OWN_CONFIG[i].name),
                            slice_of(OWN_CONFIG[i].content), 0644, FILE_SURVIVES_CRASH, err);
    }
    return made;
}

/* The guest is copied, as the sandbox's account may not reach it where it was built. */
static bool provide_files(Jail *jail, const char *driver_folder, Error *err) {
    const char *folder = path_join(&jail->arena, driver_folder, "jail");
    const char *copy = jail->guest = path_join(&jail->arena, folder, "outboard-guest");
    SCOPED(Buf) guest = {0};
    add(jail, STRINGS("--ro-bind", copy, GUEST_PATH));
    return folder_make(folder, PASS_THROUGH, err) &&
           file_read(program_sibling("outboard-guest", &jail->arena), &guest, err) &&
           file_replace(copy, buf_slice(&guest), 0755, FILE_SURVIVES_CRASH, err) &&
           provide_config(jail, folder, err);
}

Account jail_account(const Settings *settings, const char *driver_folder, Arena *arena) {
    if (geteuid() != 0) {
        return (Account){0};
    }
    chmod(driver_folder, PASS_THROUGH);
    return (Account){(uid_t)settings->sandbox_uid, (gid_t)settings->sandbox_uid,
                     arena_text(arena, slice_of(driver_folder))};
}

/* services/scheduler/workflows/scripts/adapt_image.sh makes the image's side of this. */
static bool provide_for_images(Jail *jail, const char *driver_folder, Error *err) {
    Arena *arena = &jail->arena;
    const char *guest = jail->guest;
    PortableGuest portable;
    if (!image_port_guest(guest, arena, &portable, err)) {
        return false;
    }
    const char *search_path = SEARCH_PATH;
    strings_extend(arena, &jail->image_args,
                   STRINGS("--tmpfs", "/run", "--ro-bind", guest, GUEST_PATH, "--ro-bind",
                           path_join(arena, driver_folder, "jail/etc/gitconfig"),
                           "/run/outboard/gitconfig", "--setenv", "PATH", search_path, "--setenv",
                           "BASH_ENV", "/etc/outboard/environment"));
    strings_extend(arena, &jail->image_args,
                   STRINGS("--ro-bind", jail->certificates, IMAGE_CERTIFICATES));
    certificates_add_args(IMAGE_CERTIFICATES, arena, &jail->image_args);
    strings_extend(arena, &jail->image_args, portable.mounts);
    jail->image_command = portable.command;
    return true;
}

bool jail_init(Jail *jail, const Settings *settings, const char *driver_folder, Error *err) {
    Arena *arena = &jail->arena;
    jail->account = jail_account(settings, driver_folder, arena);
    strings_extend(arena, &jail->shared_args,
                   STRINGS("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-net",
                           "--unshare-uts", "--unshare-cgroup-try", "--as-pid-1", "--new-session",
                           "--hostname", "sandbox", "--cap-drop", "ALL", "--seccomp",
                           arena_text(arena, SLICE_INT(JAIL_SECCOMP_FD)), "--proc", "/proc",
                           "--dev", "/dev", "--chdir", "/"));
    for (const Variable *variable = SANDBOX_ENVIRONMENT; variable->name; variable++) {
        strings_extend(arena, &jail->shared_args,
                       STRINGS("--setenv", variable->name, variable->value));
    }
    add(jail, STRINGS("--symlink", "/tmp", "/var/tmp"));
    share_system(jail);
    return provide_files(jail, driver_folder, err) && share_toolchains(jail, settings, err) &&
           provide_for_images(jail, driver_folder, err);
}

void jail_free(Jail *jail) {
    arena_free(&jail->arena);
}

static bool bind_own(ProcessSpec *spec, const char *path, const char *inside, Arena *arena,
                     Error *err) {
    if (!folder_make(path, 0700, err)) {
        return false;
    }
    if (spec->account && lchown(path, spec->account->uid, spec->account->gid) != 0) {
        return fail_errno(err, "cannot give %s to OUTBOARD_SANDBOX_UID", path);
    }
    chmod(path, 0700); /* A command may have locked itself out. */
    strings_extend(arena, &spec->argv, STRINGS("--bind", path, inside));
    return true;
}

bool jail_prepare(const Jail *jail, JailSpec wanted, Arena *arena, ProcessSpec *out, Error *err) {
    ProcessSpec spec = {.account = jail->account.uid ? &jail->account : NULL, .cwd = "/"};
    const char *root = path_join(arena, wanted.files, "root");
    bool imports = text_equal(wanted.mode, MODE_IMPORT);
    bool on_image = !imports && path_stat(root, NULL);
    bool as_root = on_image && text_equal(wanted.mode, MODE_ROOT);
    const char *id = as_root ? "0" : "1000";
    const char *user = as_root ? "root" : "agent";
    strings_extend(arena, &spec.argv,
                   STRINGS("bwrap", "--uid", id, "--gid", id, "--setenv", "USER", user, "--setenv",
                           "LOGNAME", user));
    /* The sandbox's own folders are mounted first, so that a toolchain may lie below /tmp. */
    if (((imports || on_image) &&
         !bind_own(&spec, root, imports ? IMPORT_PATH : "/", arena, err)) ||
        (on_image && !image_clear_mount_points(root, jail->account.uid, err)) ||
        !bind_own(&spec, path_join(arena, wanted.files, "workspace"), WORKSPACE_PATH, arena, err) ||
        !bind_own(&spec, path_join(arena, wanted.files, "home"), HOME_PATH, arena, err) ||
        !bind_own(&spec, path_join(arena, wanted.folder, "tmp"), "/tmp", arena, err)) {
        return false;
    }
    if (text_equal(wanted.mode, MODE_READ_ONLY)) {
        strings_extend(arena, &spec.argv, STRINGS("--remount-ro", WORKSPACE_PATH));
    }
    if (imports) {
        strings_extend(arena, &spec.argv, STRINGS("--setenv", "ROOTFS", IMPORT_PATH));
    }
    strings_extend(arena, &spec.argv, jail->shared_args);
    strings_extend(arena, &spec.argv, on_image ? jail->image_args : jail->host_args);
    strings_extend(arena, &spec.argv,
                   on_image ? jail->image_command : STRINGS("--remount-ro", "/", GUEST_PATH));
    *out = spec;
    return true;
}

bool certificates_write(const Trust *trust, const char *folder, Error *err) {
    SCOPED(Arena) arena = {0};
    const char *added = buf_text(&trust->added);
    const char *const files[][2] = {
        {ALL, arena_printf(&arena, "%s%s", buf_text(&trust->system), added)},
        {ADDED, added},
        {APT, "Acquire::https::CAInfo \"" IMAGE_CERTIFICATES "/" ALL "\";\n"},
        {WGET, "ca_certificate = " IMAGE_CERTIFICATES "/" ALL "\n"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!file_replace(path_join(&arena, folder, files[i][0]), slice_of(files[i][1]), 0644,
                          FILE_SURVIVES_CRASH, err)) {
            return false;
        }
    }
    return true;
}

static void point(const char *variable, const char *inside, const char *name, Arena *arena,
                  Strings *args) {
    strings_extend(arena, args, STRINGS("--setenv", variable, path_join(arena, inside, name)));
}

void certificates_add_args(const char *inside, Arena *arena, Strings *args) {
    EACH (variable, STRINGS("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT",
                            "REQUESTS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE")) {
        point(*variable, inside, ALL, arena, args);
    }
    /* These add to a list of their own, and would read all the rest at every start. */
    EACH (variable, STRINGS("NODE_EXTRA_CA_CERTS", "DENO_CERT")) {
        point(*variable, inside, ADDED, arena, args);
    }
    /* These know only the system's bundle, which on an image is not ours. */
    if (text_equal(inside, IMAGE_CERTIFICATES)) {
        point("APT_CONFIG", inside, APT, arena, args);
        point("SYSTEM_WGETRC", inside, WGET, arena, args);
    }
}
