#include "tests/system/support/tasks.h"

#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_server.h"

Task task_begin(const char *kind, const char *payload) {
    Response begun = api("POST", fmt("/v1/tasks/%s", kind), requote(payload));
    cr_assert(begun.status == 202, "%s", begun.body.data);
    return (Task){json_text_at(begun.json, "run_id"), json_text_at(begun.json, "session_id")};
}

json_t *task_do(const char *kind, const char *payload) {
    Task task = task_begin(kind, payload);
    json_t *result = run_result(task.run);
    json_object_set_new(result, "session_id", json_string(task.session));
    return result;
}

void agent_will_run(const char *command) {
    model_runs(command);
    model_says("Done.");
}
