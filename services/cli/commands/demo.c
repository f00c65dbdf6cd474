#include "common/io/file.h"
#include "proto/model_jobs.h"
#include "proto/service.h"
#include "proto/session.h"
#include "services/cli/commands/commands.h"
#include "services/cli/turn.h"

#define PROMPT "The tests in test.sh fail. Find out why, and fix the code."

extern const Assets SAMPLE_FILES;

static bool git(const char *repo, Strings args, Arena *arena, Error *err) {
    ProcessSpec spec = {
        STRINGS("git", "-c", "user.name=Outboard", "-c", "user.email=outboard@localhost"),
        STRINGS("GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null"), repo};
    strings_extend(arena, &spec.argv, args);
    SCOPED(ProcessOutput) output = {0};
    return process_run(&spec, S(""), deadline_in(MINUTE_MS), &output, err) &&
           (output.status == 0 || fail(err, ERR_SYSTEM, "git failed: %s", buf_text(&output.err)));
}

static bool make_sample(const char *repo, Arena *arena, Error *err) {
    bool made = folder_make(repo, 0755, err);
    for (size_t i = 0; made && i < SAMPLE_FILES.count; i++) {
        const Asset *file = &SAMPLE_FILES.items[i];
        made = file_replace(path_join(arena, repo, file->name), file->content, 0644,
                            FILE_SURVIVES_CRASH, err);
    }
    return made && git(repo, STRINGS("init", "--quiet", "--initial-branch=main"), arena, err) &&
           git(repo, STRINGS("add", "."), arena, err) &&
           git(repo, STRINGS("commit", "--quiet", "--message=Add slugify"), arena, err);
}

static bool gather(void *patch, Slice bytes, Error *err) {
    buf_add(patch, bytes);
    return true;
}

static bool show_diff(Client *client, const char *session, Error *err) {
    SCOPED(Buf) patch = {.limit = MIB};
    if (!client_diff(client, session, gather, &patch, err)) {
        return false;
    }
    show_line(BOLD, "\nThe diff");
    for (Slice rest = buf_slice(&patch); rest.len;) {
        Slice line = slice_split(&rest, '\n');
        Style style = slice_starts_with(line, S("+"))   ? GOOD
                      : slice_starts_with(line, S("-")) ? BAD
                                                        : PLAIN;
        show_line(style, "%.*s", SLICE_ARG(line));
    }
    return true;
}

/* The verdict comes from the tests, not from what the model says of them. */
static bool verify(Client *client, const char *session, Error *err) {
    OWNED(json_t) accepted =
        client_json(client, arena_printf(&client->arena, "/v1/sessions/%s/exec", session),
                    json_pack("{ss si}", "command", "sh test.sh", "timeout_s", 30), err);
    const char *path =
        arena_printf(&client->arena, "/v1/runs/%s?wait=60", json_text_at(accepted, "run_id"));
    OWNED(json_t) run = accepted ? client_json(client, path, NULL, err) : NULL;
    const json_t *code = json_at(run, "result.exit_code");
    if (!code || json_integer_value(code) != 0) {
        return run && fail(err, "tests_failed", "the sample's tests still fail");
    }
    show_line(GOOD, "\nRun once more in the sandbox, the sample's tests pass.");
    return true;
}

static void show_next_steps(bool scripted, Arena *arena) {
    const char *self = program_sibling("outboard", arena);
    show_line(BOLD, "\nNow try a repository of your own:");
    if (scripted) {
        show_line(PLAIN, "  export ANTHROPIC_API_KEY=...   # or OPENAI_API_KEY");
    }
    show_line(PLAIN, "  %s run --repo ~/src/project --publish push \"Fix the failing test\"", self);
    show_line(PLAIN,
              "With GITHUB_TOKEN set, use --repo owner/name --publish pr for a pull request.");
}

static bool play(Invocation *invocation, const char *folder, Error *err) {
    Settings *settings = &invocation->settings;
    const char *repo = path_join(&settings->arena, folder, "slugify");
    invocation->options.data_dir = path_join(&settings->arena, folder, "data");
    if (!invocation_load(invocation, err) || !make_sample(repo, &settings->arena, err)) {
        return false;
    }
    /* The demo keeps to stores of its own, whatever this shell is set up for. */
    settings->url = settings->postgres_url = settings->redis_url = "";
    bool scripted =
        !*settings->model && !*settings->anthropic_api_key && !*settings->openai_api_key;
    if (scripted) {
        show_line(BOLD,
                  "No model key is set, so the model's part is SCRIPTED: a fixed transcript.");
        show_line(
            PLAIN,
            "The rest is real: the four services, the sandbox, every tool call and the push.\n");
    }
    show_line(FAINT, "Starting a private Outboard for the demo…");
    SCOPED(Client) client = {0};
    Options options = {
        .repo = repo, .publish = PUBLISH_PUSH, .model = scripted ? SCRIPTED_MODEL : NULL};
    OWNED(json_t) session =
        client_open(&client, settings, repo, err) ? turn_session(&client, &options, err) : NULL;
    if (!session) {
        return false;
    }
    show_line(BOLD, "\n> %s\n", PROMPT);
    const char *id = json_text_at(session, "id");
    if (!turn_run(&client, session, S(PROMPT), err) || !show_diff(&client, id, err) ||
        !verify(&client, id, err)) {
        return false;
    }
    show_next_steps(scripted, &settings->arena);
    return true;
}

bool command_demo(Invocation *invocation, Error *err) {
    const char *parent = getenv("TMPDIR");
    SCOPED(Buf) folder = {0};
    buf_printf(&folder, "%s/outboard-demo-XXXXXX", text_empty(parent) ? "/tmp" : parent);
    if (!mkdtemp(folder.data)) {
        return fail_errno(err, "cannot make a folder for the demo");
    }
    unsetenv("OUTBOARD_BLOB_DIR");
    unsetenv("OUTBOARD_S3_URL");
    bool played = play(invocation, folder.data, err);
    path_remove(folder.data, IGNORE_ERROR);
    return played;
}
