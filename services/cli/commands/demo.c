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

/* `lack` says why the model is scripted, and is NULL if it is not. */
static bool play(const Settings *settings, const char *repo, const char *lack, Error *err) {
    if (lack) {
        show_line(BOLD, "%s, so the model's part is SCRIPTED: a fixed transcript.", lack);
        show_line(
            PLAIN,
            "The rest is real: the four services, the sandbox, every tool call and the push.\n");
    }
    if (!*settings->url) {
        show_line(FAINT, "Starting a private Outboard for the demo…");
    }
    SCOPED(Client) client = {0};
    Options options = {
        .repo = repo, .publish = PUBLISH_PUSH, .model = lack ? SCRIPTED_MODEL : NULL};
    OWNED(json_t) session =
        client_open(&client, settings, repo, err) ? turn_session(&client, &options, err) : NULL;
    if (!session) {
        return false;
    }
    show_line(BOLD, "\n> %s\n", PROMPT);
    const char *id = json_text_at(session, "id");
    return turn_run(&client, session, S(PROMPT), NULL, err) && show_diff(&client, id, err) &&
           verify(&client, id, err);
}

/* Model keys are the scheduler's alone, so only a model's name shows that there is one. */
static bool play_on_running_stack(const Settings *settings, Error *err) {
    if (!*settings->url) {
        return fail(err, ERR_MISCONFIGURED, "OUTBOARD_DEMO_REPO is set, but OUTBOARD_URL is not");
    }
    const char *lack = *settings->model ? NULL : "OUTBOARD_MODEL is not set";
    if (!play(settings, settings->demo_repo, lack, err)) {
        return false;
    }
    show_line(BOLD, "\nNow try a repository of your own:");
    show_line(PLAIN, "  outboard run --repo owner/name --publish pr \"Fix the failing test\"");
    show_line(PLAIN, "The services need ANTHROPIC_API_KEY or OPENAI_API_KEY, and GITHUB_TOKEN.");
    show_line(PLAIN, "With Compose, put them in .env and run `docker compose up` again.");
    return true;
}

static bool play_in(const char *folder, Settings *settings, Error *err) {
    Arena *arena = &settings->arena;
    const char *repo = path_join(arena, folder, "slugify");
    /* A private stack keeps to stores of its own, whatever this shell is set up for. */
    settings->url = settings->postgres_url = settings->redis_url = "";
    settings_move_data(settings, path_join(arena, folder, "data"));
    bool scripted =
        !*settings->model && !*settings->anthropic_api_key && !*settings->openai_api_key;
    if (!make_sample(repo, arena, err) ||
        !play(settings, repo, scripted ? "No model key is set" : NULL, err)) {
        return false;
    }
    show_line(BOLD, "\nNow try a repository of your own:");
    if (scripted) {
        show_line(PLAIN, "  export ANTHROPIC_API_KEY=...   # or OPENAI_API_KEY");
    }
    show_line(PLAIN, "  %s run --repo ~/src/project --publish push \"Fix the failing test\"",
              program_sibling("outboard", arena));
    show_line(PLAIN,
              "With GITHUB_TOKEN set, use --repo owner/name --publish pr for a pull request.");
    return true;
}

static bool play_on_private_stack(Settings *settings, Error *err) {
    const char *parent = getenv("TMPDIR");
    SCOPED(Buf) folder = {0};
    buf_printf(&folder, "%s/outboard-demo-XXXXXX", text_empty(parent) ? "/tmp" : parent);
    if (!mkdtemp(folder.data)) {
        return fail_errno(err, "cannot make a folder for the demo");
    }
    bool played = play_in(folder.data, settings, err);
    path_remove(folder.data, IGNORE_ERROR);
    return played;
}

bool command_demo(Invocation *invocation, Error *err) {
    Settings *settings = &invocation->settings;
    /* A private stack has blobs of its own, and on a running one the CLI touches none. */
    unsetenv("OUTBOARD_BLOB_DIR");
    unsetenv("OUTBOARD_S3_URL");
    return invocation_load(invocation, err) &&
           (*settings->demo_repo ? play_on_running_stack(settings, err)
                                 : play_on_private_stack(settings, err));
}
