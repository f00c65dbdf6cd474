#include "services/github/setup/plan.h"

#include "common/crypto/hash.h"
#include "proto/session/git_names.h"
#include "services/github/setup/devcontainer.h"
#include "services/github/setup/languages.h"

#include <string.h>

/* A plan is stored with the session, and its steps make one command. */
#define PLAN_MAX_BYTES (16 * KIB)

static const struct {
    SetupInput use;
    const char *names; /* Spaces part these. One with a slash is a whole path. */
} INPUTS[] = {
    {INPUT_READ,
     ".devcontainer/devcontainer.json .devcontainer.json .tool-versions mise.toml .mise.toml "
     ".python-version .nvmrc .node-version .go-version rust-toolchain rust-toolchain.toml "
     ".java-version .sdkmanrc package.json pyproject.toml Pipfile go.mod go.work Cargo.toml "
     "pom.xml build.gradle build.gradle.kts "
     ".outboard/env .outboard/image .outboard/defaults.yaml CMakeLists.txt"},
    {INPUT_HASHED, SETUP_SCRIPT
     " .devcontainer/*.sh package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock "
     ".yarnrc.yml bun.lock bun.lockb uv.lock poetry.lock pdm.lock Pipfile.lock setup.py setup.cfg "
     "requirements.txt requirements*dev.txt requirements*test*.txt dev*requirements.txt "
     "test*requirements.txt "
     "requirements/dev*.txt requirements/test*.txt go.sum Cargo.lock "
     "settings.gradle settings.gradle.kts conanfile.txt conanfile.py conan.lock"},
    {INPUT_NOTED, START_SCRIPT " mvnw gradlew meson.build configure.ac vcpkg.json"},
};

typedef struct {
    Slice pattern;
    SetupInput use;
    bool is_path;
    bool is_wild;
} InputName;
typedef ARRAY(InputName) InputNames;

/* Each fetch asks about thousands of files, so the table is taken apart only once. */
static InputNames input_names(void) {
    static Arena arena;
    static InputNames names;
    for (size_t i = names.count ? COUNT_OF(INPUTS) : 0; i < COUNT_OF(INPUTS); i++) {
        EACH_PART (name, slice_of(INPUTS[i].names), ' ') {
            *ARRAY_PUSH(&arena, &names) = (InputName){
                name, INPUTS[i].use, slice_contains(name, S("/")), slice_contains(name, S("*"))};
        }
    }
    return names;
}

SetupInput setup_input(Slice path) {
    const char *slash = memrchr(path.data, '/', path.len);
    Slice base = slash ? slice_skip(path, (size_t)(slash + 1 - path.data)) : path;
    InputNames names = input_names();
    EACH (name, names) {
        Slice text = name->is_path ? path : base;
        if (name->is_wild ? wildcard_matches(name->pattern, text)
                          : slice_equal(name->pattern, text)) {
            return name->use;
        }
    }
    return INPUT_IGNORED;
}

/* These change often, or have effect without a set-up. All that they add to one is in its steps. */
static bool is_hashed(const ProjectFile *file) {
    return setup_input(slice_of(file->path)) >= INPUT_HASHED &&
           !strings_have(STRINGS("CMakeLists.txt", "env", "image", "defaults.yaml"),
                         basename(file->path));
}

static const char *hash_of(const Project *project) {
    SCOPED(Buf) inputs = {0};
    const ProjectFile *last = NULL;
    size_t count = project->plan.steps.count;
    EACH (file, project->files) {
        if (is_hashed(file)) {
            buf_printf(&inputs, "%s %s%c", file->id, file->path, '\0');
            last = file;
            count++;
        }
    }
    /* A script that is the only input is known by its own id, as stored prebuilds know it. */
    if (count == 1 && last) {
        return last->id;
    }
    EACH (step, project->plan.steps) {
        buf_printf(&inputs, "%s%c", *step, '\0');
    }
    return arena_printf(project->arena, "%.*s", OBJECT_ID_DIGITS,
                        sha256_hex(buf_slice(&inputs), project->arena));
}

static size_t bytes_of(Strings steps) {
    size_t bytes = 0;
    EACH (step, steps) {
        bytes += strlen(*step);
    }
    return bytes;
}

static void detect(Project *project) {
    SetupPlan *plan = &project->plan;
    const ProjectFile *container = project_file(project, ".devcontainer", "devcontainer.json");
    container = container ? container : project_file(project, "", ".devcontainer.json");
    if (container && devcontainer_plan(project, container)) {
        plan->source = container->path;
    } else {
        languages_plan(project, true);
        plan->source = plan->steps.count ? SETUP_DETECTED : SETUP_NOTHING;
    }
    if (bytes_of(plan->steps) + bytes_of(plan->start_steps) > PLAN_MAX_BYTES) {
        const char *source = plan->source;
        *plan = (SetupPlan){SETUP_NOTHING};
        project_add_unused(
            project,
            arena_printf(project->arena,
                         "The commands that come from %s are over %ld KiB, so none is run.", source,
                         PLAN_MAX_BYTES / KIB));
    }
}

SetupPlan setup_plan(ProjectFiles files, bool detects, Arena *arena, const char **hash) {
    Project project = {arena, files, {SETUP_NOTHING}};
    if (project_file(&project, "", SETUP_SCRIPT)) {
        project.plan.source = SETUP_SCRIPT;
    } else if (detects) {
        detect(&project);
    }
    *hash = setup_is_script(&project.plan) || project.plan.steps.count ? hash_of(&project) : "";
    return project.plan;
}
