/* What is particular to sandboxes in pods. The system tests of any provider run on them too. */
#include "tests/kubernetes/pods.h"
#include "tests/system/support/fake_model.h"
#include "tests/system/support/fake_vercel.h"

#include <signal.h>
#include <string.h>

#define COLD "OUTBOARD_KUBERNETES_WARM_PODS=0"

static void await_wait_for(const char *session, const char *words) {
    WAIT_UNTIL(strstr(dump(events_of(session, "step.retrying")), words));
}

static const char *last_rollback(const char *session) {
    json_t *events = events_of(session, "sandbox.rolled_back");
    return json_text_at(json_array_get(events, json_array_size(events) - 1), "data.message");
}

SYSTEM_TEST(pods, reach_nothing_but_the_broker_and_have_no_privileges) {
    stack_up(STRINGS("OUTBOARD_NETWORK=public", "OUTBOARD_HOSTS="), NOTHING);
    const char *neighbour = session_new("{}");
    const char *session = session_new("{}");
    exec_ok(neighbour, "true");
    EXPECT_TEXT(
        exec_ok(session, "ls /sys/class/net 2>/dev/null; cut -sd: -f1 /proc/net/dev | xargs"),
        "lo");
    const char *node = getenv("NODE_ADDRESS");
    const char *other = kubectl("get pod %s -o jsonpath={.status.podIP}", pod_of(neighbour));
    const char *own = kubectl("get pod %s -o jsonpath={.status.podIP}", pod_of(session));
    Background *store =
        background_start(STRINGS("python3", "-um", "http.server", "-b", node, "6379"), NOTHING);
    WAIT_UNTIL(strstr(slurp(store->log), "Serving"));

    /* Nothing enforces a NetworkPolicy here, so the pod itself can reach all of these. */
    EACH (target, STRINGS(fmt("%s:6443", node), "10.96.0.1:443", fmt("%s:6379", node),
                          fmt("%s:7430", other), fmt("%s:7430", own))) {
        kubectl("exec %s -- bash -c 'target=%s; : </dev/tcp/${target/:/\\/}'", pod_of(session),
                *target);
        size_t before = count_events(session, "network.denied");
        exec_ok(session, fmt("! curl -fsS -m 20 http://%s/", *target));
        WAIT_UNTIL(count_events(session, "network.denied") > before);
    }
    cr_expect(!strstr(slurp(store->log), "GET"));

    EXPECT_TEXT(
        exec_ok(session, "grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status | xargs"),
        "CapEff: 0000000000000000 NoNewPrivs: 1 Seccomp: 2");
    EACH (command,
          STRINGS("unshare -U true", "cat /proc/1/environ", "ls /proc/1/root/", "ls /proc/1/fd",
                  "ls /var/run/secrets", "touch /run/outboard-pod/programs/x",
                  "ls /run/outboard-pod/sandbox", "env | grep -E 'KUBERNETES|KEEPER'",
                  "ls /proc/$(pgrep -of -- --unshare-user)/root/")) {
        exec_ok(session, fmt("! { %s; }", *command));
    }
    json_t *pod =
        keep(json_parse(slice_of(kubectl("get pod %s -o json", pod_of(session))), IGNORE_ERROR));
    cr_expect(json_array_size(json_at(pod, "spec.volumes")) == 1);

    /* The key that a reader of the pod can see has been used up. */
    const json_t *env = json_at(json_array_get(json_at(pod, "spec.containers"), 0), "env");
    Ran stranger =
        sh_try(fmt("openssl s_client -connect %s:7430 -psk_identity outboard -psk %s </dev/null",
                   own, json_text_at(json_array_get(env, 0), "value")));
    cr_expect(stranger.status != 0 && strstr(stranger.out, "alert"), "%s", stranger.out);
    EXPECT_TEXT(exec_ok(session, "echo alive"), "alive");
}

SYSTEM_TEST(pods, have_any_image_and_the_operators_settings) {
    on_cluster(
        "kubectl label node node pool=agents --overwrite; kubectl apply -f - <<<"
        "'{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: own}, handler: runc}'");
    Strings env =
        STRINGS("OUTBOARD_KUBERNETES_IMAGE=test.local/toolbox:1", "OUTBOARD_SANDBOX_MEMORY_MIB=300",
                "OUTBOARD_KUBERNETES_POD=runtimeClassName: own\nnodeSelector: {pool: agents}\n"
                "labels: {team: tools}\nresources: {limits: {cpu: 500m}, requests: {cpu: 50m}}\n");
    stack_up(env, NOTHING);
    const char *session = session_new("{}");
    EXPECT_TEXT(exec_ok(session, "cat /opt/toolbox; command -v outboard-guest; echo a >a"),
                "toolbox");
    EXPECT_TEXT(kubectl("get pod %s -o jsonpath='{.spec.runtimeClassName} {.metadata.labels.team} "
                        "{.spec.containers[0].resources.*.cpu}' | xargs -n1 | sort | xargs",
                        pod_of(session)),
                "500m 50m own tools");

    /* The watchdog acts before the pod's own limit is reached. */
    const char *pod = pod_of(session);
    EXPECT_TEXT(json_text_at(run_result(exec_start(session, "tail /dev/zero")), "limit"), "memory");
    /* A command can end its guest here, and loses no file by that. */
    EXPECT_TEXT(json_text_at(run_wait(exec_start(session, "echo b >>a; kill -9 -1; sleep 600")),
                             "error.code"),
                "interrupted");
    EXPECT_TEXT(exec_ok(session, "cat a"), "a\nb");
    EXPECT_TEXT(pod_of(session), pod);
    run_result(session_do(session, "hibernate", "{}"));
    EXPECT_TEXT(exec_ok(session, "cat a"), "a\nb");
}

static const char *driver_check(Strings env) {
    Background *check =
        background_start(STRINGS(program("outboard-driver"), "--check"), stack_env(env));
    WAIT_UNTIL(!background_running(check));
    return slurp(check->log);
}

SYSTEM_TEST(pods, that_cannot_work_are_explained) {
    EXPECT_HAS(driver_check(NOTHING), "a sandbox started in a pod");
    const char *cases[][2] = {
        {"OUTBOARD_KUBERNETES_IMAGE=test.local/busybox:1", "the image has no bash"},
        {"OUTBOARD_KUBERNETES_POD={seccompProfile: {type: RuntimeDefault}}",
         "must allow user namespaces"},
        {"OUTBOARD_KUBERNETES_POD={hostNetwork: true}", "`hostNetwork` is not among"},
        {"OUTBOARD_KUBERNETES_POD={tolerations: [{kye: a}]}", "unknown field"},
        {"OUTBOARD_KUBERNETES_NAMESPACE=default",
         "must be allowed to create, get, list and delete"},
        {"OUTBOARD_KUBERNETES_IMAGE=No Image", "cannot be pulled"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_HAS(driver_check(STRINGS(cases[i][0])), cases[i][1]);
    }
}

SYSTEM_TEST(pods, wait_for_a_node_then_for_their_image_and_say_so) {
    stack_up(STRINGS(COLD, "OUTBOARD_KUBERNETES_POD={nodeSelector: {late: 'yes'}}",
                     "OUTBOARD_KUBERNETES_GUEST_IMAGE=127.0.0.1:1/late:1"),
             NOTHING);
    const char *session = session_new("{}");
    const char *stopped = exec_start(session, "touch never");
    await_wait_for(session, "waits for a node: 0/1 nodes are available");
    run_cancel(stopped);
    EXPECT_TEXT(json_text_at(run_wait(stopped), "status"), "cancelled");

    const char *run = exec_start(session, "ls; echo ran");
    kubectl("label node node late=yes");
    await_wait_for(session, "cannot be pulled");
    on_cluster("ctr images tag test.local/driver:1 127.0.0.1:1/late:1");
    EXPECT_TEXT(json_text_at(run_result(run), "stdout"), "ran\n");
    const char *causes = "";
    JSON_EACH (event, events_of(session, "step.retrying")) {
        causes = fmt("%s %s", causes, json_text_at(event, "data.error.code"));
    }
    cr_expect(count_events(session, "step.retrying") <= 4, "it kept saying so:%s", causes);
}

#define THROTTLE                                                                                   \
    "{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, metadata: "   \
    "{name: none}, spec: {type: Limited, limited: {nominalConcurrencyShares: 0, "                  \
    "borrowingLimitPercent: 0, limitResponse: {type: Reject}}}}\n---\n"                            \
    "{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, metadata: {name: none}, "     \
    "spec: {matchingPrecedence: 50, priorityLevelConfiguration: {name: none}, rules: [{subjects: " \
    "[{kind: ServiceAccount, serviceAccount: {name: driver, namespace: " POD_NAMESPACE "}}], "     \
    "resourceRules: [{verbs: [\"*\"], apiGroups: [\"*\"], resources: [\"*\"], namespaces: "        \
    "[\"*\"]}]}]}}"

/* Even a level without shares serves one request at a time, so this one takes its time. */
#define FILL_THE_SEAT                                                                           \
    "ask() { curl -s --cacert " POD_ACCOUNT_FOLDER "/ca.crt -H \"Authorization: Bearer "        \
    "$(<" POD_ACCOUNT_FOLDER                                                                    \
    "/token)\" https://$NODE_ADDRESS:6443/api/v1/namespaces/" POD_NAMESPACE "/pods \"$@\"; }\n" \
    "until [[ $(ask) == *'Too many'* ]]; do\n"                                                  \
    "    ((SECONDS < 60)); (sleep 30 | ask --request POST --upload-file -) &>/dev/null &\n"     \
    "    sleep 0.5\n"                                                                           \
    "done"

SYSTEM_TEST(pods, go_on_while_the_api_is_away_throttles_or_refuses_the_token) {
    stack_up(STRINGS(COLD), NOTHING);
    const char *running = session_new("{}");
    exec_ok(running, "echo kept >file");
    const char *faults[][3] = {
        {"api-server stop", "cannot reach Kubernetes", "api-server start"},
        {"kubectl apply -f - <<<'" THROTTLE "'\n" FILL_THE_SEAT, "answered 429",
         "kubectl delete flowschema none"},
        {"cd " POD_ACCOUNT_FOLDER "; mv token sound; echo expired >token", "answered 401",
         "cd " POD_ACCOUNT_FOLDER "; mv sound token"},
        {"kubectl create quota one --hard pods=1; kubectl wait quota/one --for "
         "jsonpath={.status.hard.pods}=1",
         "waits for quota", "kubectl delete quota one"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        on_cluster(faults[i][0]);
        const char *session = session_new("{}");
        const char *run = exec_start(session, "echo ran");
        await_wait_for(session, faults[i][1]);
        if (i == 0) {
            stack_crash("driver-1");
        }
        EXPECT_TEXT(exec_ok(running, "cat file"), "kept");
        on_cluster(faults[i][2]);
        EXPECT_TEXT(json_text_at(run_result(run), "stdout"), "ran\n");
    }
    cr_expect(count_events(running, "sandbox.started") == 1);
}

static void checkpoint(const char *session, const char *command) {
    size_t before = count_events(session, "snapshot.created");
    exec_ok(session, command);
    WAIT_UNTIL(count_events(session, "snapshot.created") > before);
}

SYSTEM_TEST(pods, that_are_lost_give_way_to_a_checkpoint_and_the_model_hears_why) {
    stack_up(model_start(STRINGS("OUTBOARD_SANDBOX_MEMORY_MIB=0",
                                 "OUTBOARD_KUBERNETES_POD={resources: {limits: {memory: 100Mi}}}")),
             NOTHING);
    const char *session = session_new("{}");
    checkpoint(session, "echo saved >file");
    const char *run = held_start(session);
    pod_evict(pod_of(session));
    EXPECT_TEXT(json_text_at(run_wait(run), "error.code"), "interrupted");
    EXPECT_TEXT(exec_ok(session, "cat *"), "saved");
    EXPECT_HAS(last_rollback(session), "evicted");

    checkpoint(session, "touch .more");
    pod_evict(pod_of(session));
    run_result(session_do(session, "hibernate", "{}"));
    EXPECT_HAS(dump(events_of(session, "sandbox.hibernated")), "evicted");
    cr_expect(count_events(session, "sandbox.rolled_back") == 2);

    /* Files in memory belong to no process, so the kernel ends them all, and the keeper too. */
    checkpoint(session, "echo again >>file");
    model_runs("echo lost >>file; echo 0 >/proc/self/oom_score_adj; head -c 1G /dev/zero "
               ">/dev/shm/fill; sleep 600");
    model_runs("cat file");
    model_says("Done.");
    run = message_send(session, "Go");
    run_result(run);
    EXPECT_HAS(last_rollback(session), "for lack of memory");
    EXPECT_HAS(model_tool_results().items[0], "interrupted");
    EXPECT_HAS(model_tool_results().items[1], "saved\nagain\n[exit");
    EXPECT_HAS(dump(model_requests()), "for lack of memory");
}

SYSTEM_TEST(pods, keep_their_commands_while_the_driver_moves_to_another_node) {
    stack_up(NOTHING, NOTHING);
    const char *session = session_new("{}");
    const char *run = held_start(session);
    driver_move("driver-1", "1");
    held_finish();
    EXPECT_TEXT(json_text_at(run_result(run), "stdout"), "ran\ndone\n");

    /* This one has ended and been released, and only the guest remembers it. */
    fault_arm("before-result:sandbox.exec", "stop");
    run = exec_start(session, "echo twice >>ran");
    fault_await("before-result:sandbox.exec");
    driver_move("driver-1", "1");
    EXPECT_TEXT(json_text_at(run_wait(run), "error.code"), "interrupted");
    EXPECT_TEXT(exec_ok(session, "cat ran"), "ran\ntwice");
    cr_expect(count_events(session, "sandbox.started") == 1);
}

SYSTEM_TEST(pods, are_never_left_behind) {
    Strings env = STRINGS("OUTBOARD_KUBERNETES_ORPHAN_S=5");
    stack_up(env, NOTHING);
    const char *session = session_new("{}");
    exec_ok(session, "echo one >file");
    run_result(session_do(session, "hibernate", "{}"));
    WAIT_UNTIL(pod_count() == 1);

    /* A crash leaves a warm pod that no record knows. */
    const char *warm = kubectl("get pods -o name -l outboard/driver=$(<data/driver/1/pod-owner)");
    stack_crash("driver-1");
    WAIT_UNTIL(on_cluster_try(fmt("kubectl get %s", warm)).status != 0);

    /* Stopping Outboard saves what no checkpoint has yet. */
    exec_ok(session, "echo two >>file");
    stack_down();
    WAIT_UNTIL(pod_count() == 0);
    stack_up(env, NOTHING);
    EXPECT_TEXT(exec_ok(session, "cat file"), "one\ntwo");
    cr_expect(count_events(session, "sandbox.rolled_back") == 0);

    /* With its driver's folder lost, a pod ends by itself, and another driver deletes it. */
    const char *orphan = pod_of(session);
    freeze(stack_pid("driver-1"));
    sh("rm -r data/driver/1/{pod-owner,sandboxes,running}");
    stack_crash("driver-1");
    kubectl("wait pod/%s --for jsonpath={.status.phase}=Succeeded", orphan);
    stack_crash("driver-1");
    WAIT_UNTIL(on_cluster_try(fmt("kubectl get pod %s", orphan)).status != 0);
    EXPECT_HAS(exec_ok(session, "cat file"), "one");
}
