/* The GitHub worker: the only process that holds a forge's credentials, or pushes. */
#include "common/queue/worker.h"
#include "proto/keyring.h"
#include "proto/repo.h"
#include "services/github/forges/github/auth.h"
#include "services/github/forges/github/review.h"
#include "services/github/git/push.h"

#define JOBS_AT_ONCE 16

typedef struct {
    Forges *forges;
    Mirrors mirrors;
    Keys keys;
} Context;

typedef bool Operation(Job *job, const void *request, void *result, Error *err);

/* Each try mints its own token, so one that has expired or been revoked is not used twice. */
static bool with_one_retry(Operation *operation, Job *job, const void *request, void *result,
                           Error *err) {
    return operation(job, request, result, err) ||
           (error_is(err, ERR_UNAUTHORIZED) && operation(job, request, result, err));
}

static bool try_fetch(Job *job, const void *job_request, void *result, Error *err) {
    Context *context = job->service;
    const FetchRequest *request = job_request;
    Remote remote;
    return forge_of(request->repo)
               ->remote(context->forges, request->repo, ACCESS_READ, &job->arena, &remote, err) &&
           mirror_fetch(&context->mirrors, &remote, request, &job->arena, result, err);
}

static Keyring *keyring_of(const Job *job, Error *err) {
    const Context *context = job->service;
    return keyring_open(context->keys, "OUTBOARD_GITHUB_KEY", job->envelope.session,
                        job->envelope.sealed, err);
}

static bool try_push(Job *job, const void *request, void *result, Error *err) {
    Context *context = job->service;
    OWNED(Keyring) keyring = keyring_of(job, err);
    return keyring && push_tree(&context->mirrors, context->forges, request, keyring->redactor, job,
                                result, err);
}

static bool try_propose(Job *job, const void *request, void *result, Error *err) {
    Context *context = job->service;
    OWNED(Keyring) keyring = keyring_of(job, err);
    return keyring && propose_tree(&context->mirrors, context->forges, request, keyring->redactor,
                                   job, result, err);
}

static bool try_pull_request(Job *job, const void *job_request, void *result, Error *err) {
    Context *context = job->service;
    const PullRequest *request = job_request;
    const Forge *forge = forge_of(request->repo);
    return repo_may_publish(request->repo, context->forges->settings, err) &&
           (!forge->pull_request ||
            forge->pull_request(context->forges, request, job, result, err));
}

static bool fetch(Job *job, const void *request, void *result, Error *err) {
    return with_one_retry(try_fetch, job, request, result, err);
}

static bool push(Job *job, const void *request, void *result, Error *err) {
    return with_one_retry(try_push, job, request, result, err);
}

static bool propose(Job *job, const void *request, void *result, Error *err) {
    return with_one_retry(try_propose, job, request, result, err);
}

static bool pull_request(Job *job, const void *request, void *result, Error *err) {
    return with_one_retry(try_pull_request, job, request, result, err);
}

static const JobHandler HANDLERS[] = {
    {&JOB_GIT_FETCH, fetch},
    {&JOB_GIT_PUSH, push},
    {&JOB_GIT_PROPOSE, propose},
    {&JOB_PULL_REQUEST, pull_request},
};

static bool serve(Settings *settings, StopSignals *stop, Error *err) {
    OWNED(Queue) queue = service_open_queue(settings, err);
    SCOPED(Forges) forges = {0};
    SCOPED(BlobStore) blobs = {0};
    WorkerFolder folder;
    if (!queue || !forges_open(&forges, settings, err) ||
        !service_open_blobs(settings, &blobs, err) ||
        !worker_folder_claim(settings, "github", 0, &folder, err)) {
        return false;
    }
    Context context = {&forges, {folder.path, &blobs, settings->clone_depth}};
    if (!keys_parse("OUTBOARD_GITHUB_KEY", settings->github_key, &settings->arena, &context.keys,
                    err) ||
        !mirrors_open(&context.mirrors, err)) {
        return false;
    }
    OWNED(Worker) worker = worker_start(
        &(WorkerSpec){queue, folder.name, HANDLERS, COUNT_OF(HANDLERS), &context, GITHUB_ROLE});
    worker_consume(worker, GITHUB_STREAM, JOBS_AT_ONCE);
    service_ready(folder.name);
    stop_signals_wait(stop);
    return true;
}

static void check(Settings *settings, CheckReport *report) {
    SCOPED(Forges) forges = {0};
    Error err;
    const char *identity = forges_open(&forges, settings, &err)
                               ? github_identify(&forges, &settings->arena, &err)
                               : NULL;
    report("github", identity, identity ? NULL : &err);
    if (identity) {
        github_review(&forges, &settings->arena, report);
    }
}

int main(int argc, char **argv) {
    return service_main(&(Service){"github", GITHUB_WORKER, serve, check}, argc, argv);
}
