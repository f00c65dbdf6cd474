/* `outboard eval`. */
#include "services/cli/commands/commands.h"
#include "services/cli/eval/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define JOBS_MAX 64

typedef struct {
    Client *client;
    ARRAY(Trial) trials; /* The trials of one model lie together. */
    size_t begun;
    bool quiet;
    bool broken;
    Error err;
} Evaluation;

static json_t *cost_json(double dollars) {
    return isnan(dollars) ? json_null() : json_real(dollars);
}

static const char *cost_text(double dollars, Arena *arena) {
    return isnan(dollars) ? "cost unknown" : arena_printf(arena, "$%.4f", dollars);
}

static const char *model_of(const Trial *trial) {
    return trial->model ? trial->model : "the default model";
}

static void work(void *arg) {
    Evaluation *evaluation = arg;
    while (!evaluation->broken && evaluation->begun < evaluation->trials.count) {
        Trial *trial = &evaluation->trials.items[evaluation->begun++];
        Error err;
        if (!trial_run(evaluation->client, trial, &err)) {
            evaluation->err = evaluation->broken ? evaluation->err : err;
            evaluation->broken = true;
        } else if (!evaluation->quiet) {
            SCOPED(Arena) arena = {0};
            show_line(trial->passed ? GOOD : BAD,
                      "%s  %-20s %-28s %6.1f s %4" PRId64 " steps  %s  %s  %s",
                      trial->passed ? "pass" : "FAIL", trial->task->name, model_of(trial),
                      (double)trial->took_ms / SECOND_MS, trial->steps,
                      cost_text(trial->cost_usd, &arena), trial->session, trial->failure);
        }
    }
}

static json_t *trial_json(const Trial *trial) {
    JsonMember members[] = {
        {"task", json_text(slice_of(trial->task->name))},
        {"session_id", json_string(trial->session)},
        {"passed", json_boolean(trial->passed)},
        {"failure", json_text_or_null(trial->failure)},
        {"steps", json_integer(trial->steps)},
        {"tokens", json_integer(trial->tokens)},
        {"cost_usd", cost_json(trial->cost_usd)},
        {"seconds", json_real((double)trial->took_ms / SECOND_MS)},
    };
    return JSON_FROM(members);
}

static json_t *score(const Trial *trials, size_t count, bool quiet) {
    Trial sum = {0};
    size_t passed = 0;
    json_t *tasks = json_array();
    for (const Trial *trial = trials; trial < trials + count; trial++) {
        passed += trial->passed;
        sum.tokens += trial->tokens;
        sum.cost_usd += trial->cost_usd;
        sum.took_ms += trial->took_ms;
        json_array_append_new(tasks, trial_json(trial));
    }
    double rate = (double)passed / (double)count;
    double seconds = (double)sum.took_ms / SECOND_MS;
    if (!quiet) {
        SCOPED(Arena) arena = {0};
        show_line(BOLD, "%s: %zu of %zu passed (%.0f%%), %" PRId64 " tokens, %s, %.1f s",
                  model_of(trials), passed, count, 100 * rate, sum.tokens,
                  cost_text(sum.cost_usd, &arena), seconds);
    }
    JsonMember members[] = {
        {"model", json_text_or_null(trials->model)},
        {"pass_rate", json_real(rate)},
        {"tokens", json_integer(sum.tokens)},
        {"cost_usd", cost_json(sum.cost_usd)},
        {"seconds", json_real(seconds)},
        {"tasks", tasks},
    };
    return JSON_FROM(members);
}

static void report(const Evaluation *evaluation, size_t task_count) {
    OWNED(json_t) scores = json_array();
    for (size_t i = 0; i < evaluation->trials.count; i += task_count) {
        json_array_append_new(scores,
                              score(&evaluation->trials.items[i], task_count, evaluation->quiet));
    }
    if (evaluation->quiet) {
        json_dumpf(scores, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
        puts("");
    }
}

bool command_eval(Invocation *invocation, Error *err) {
    const Options *options = &invocation->options;
    Arena *arena = &invocation->settings.arena;
    int64_t jobs = 1;
    EvalTasks tasks = {0};
    SCOPED(Client) client = {0};
    if (!option_count("--jobs", options->jobs, JOBS_MAX, &jobs, err) ||
        !eval_tasks_load(options->words.items[0], arena, &tasks, err) ||
        !invocation_connect(invocation, &client, err)) {
        return false;
    }
    Evaluation evaluation = {&client, .quiet = options->json};
    Slice models = slice_of(options->model);
    do {
        Slice model = slice_trim(slice_split(&models, ','));
        EACH (task, tasks) {
            *ARRAY_PUSH(arena, &evaluation.trials) =
                (Trial){task, model.len ? arena_text(arena, model) : NULL};
        }
    } while (models.len);
    FiberGroup workers = {0};
    while (jobs-- > 0) {
        group_spawn(&workers, work, &evaluation);
    }
    while (workers.members.count && !evaluation.broken &&
           cond_wait(&workers.changed, NO_DEADLINE, err)) {
    }
    group_stop(&workers);
    if (evaluation.broken) {
        *err = evaluation.err;
        return error_wrap(err, "nothing is scored");
    }
    report(&evaluation, tasks.count);
    return true;
}
