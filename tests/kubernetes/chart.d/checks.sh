# shellcheck shell=bash
# The checks of the chart, in the order in which they run.

# shellcheck source=tests/kubernetes/chart.d/support.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/support.sh"

services=(gateway scheduler driver github)
users=4

the_manual_leads_to_a_pull_request() {
    local service
    write_values
    ln -s "$root/deploy" deploy
    script_turn 'Fix the failing test' 'echo fixed >news'
    sed -n '/^kubectl create namespace/,/^```/p' "$root/docs/start/install.md" | sed '$d' >manual.sh
    bash -e manual.sh </dev/null &>manual.log || die "$(<manual.log)"
    expect "The number of pull requests" "$(pull_requests length)" 1
    expect "The pushed file" "$(pushed "$(pull_requests '.[0].head.ref'):news")" fixed
    for service in "${services[@]}"; do
        expect "The number of ready pods of $service" "$(ready_count "$service")" 2
    done
    find_service
    token=$(kube exec deploy/outboard-gateway -- outboard keys create 2>/dev/null)
}

mistakes_in_values_are_named() {
    refused images.registry release template --set images.registry=
    refused OUTBOARD_S3_URL release template --set settings.OUTBOARD_S3_URL=
    refused replica release template --set scheduler.replica=3
    refused 'belongs in the secret' release template --set settings.ENCRYPTION_KEY=x
    refused 'belongs in the secret' release template --set gateway.settings.SLACK_BOT_TOKEN=x
    refused 'is it misspelt' release template --set settings.OUTBOARD_ALOWED_USERS=x
    refused 'read by: gateway' release template --set scheduler.settings.LINEAR_CLIENT_ID=x
    refused 'sets OUTBOARD_LISTEN itself' release template --set settings.OUTBOARD_LISTEN=x
    refused 'must not be the release' release template --set sandboxes.provider=kubernetes \
        --set sandboxes.namespace=outboard
}

# These are only shown to the API server, which checks them strictly and stores nothing.
the_other_choices_are_accepted() {
    local choice
    quietly helm lint --strict "$chart" --values values.yaml
    for choice in local vercel; do
        helm --namespace default template other "$chart" --values values.yaml \
            --set "sandboxes.provider=$choice,blobClaim=blobs,images.pullSecrets={registry}" \
            --set 'ingress.hosts={a.test,*.b.test},ingress.tlsSecret=tls,common.nodeSelector.a=b' \
            --set={gateway,scheduler,driver,github}.autoscaling.enabled=true >other.yaml
        quietly kubectl create --dry-run=server --validate=strict --filename other.yaml
    done
}

each_pod_holds_only_its_own_secrets() {
    local service held
    declare -A expected=(
        [gateway]='ENCRYPTION_KEY OUTBOARD_TUNNEL_KEY POSTGRES_URL'
        [scheduler]='ANTHROPIC_API_KEY ENCRYPTION_KEY OUTBOARD_DRIVER_KEY OUTBOARD_GITHUB_KEY POSTGRES_URL'
        [driver]='OUTBOARD_DRIVER_KEY OUTBOARD_TUNNEL_KEY'
        [github]='GITHUB_TOKEN OUTBOARD_GITHUB_KEY')
    [[ $provider != kubernetes ]] || expected[driver]+=' token'
    for service in "${services[@]}"; do
        held=$(kube exec "$(pods "$service" .metadata.name | sed -n 1p)" -- sh -c \
            'env; ls /var/run/secrets/kubernetes.io/serviceaccount 2>/dev/null || true' |
            cut -d = -f 1 | grep -E '_KEY$|_TOKEN$|^POSTGRES|^token$' | grep -v ^AWS | sort | xargs)
        expect "What $service holds" "$held" "${expected[$service]}"
    done
}

# variables SERVICE NAME... prints the values that one of its pods has.
variables() {
    kube exec "$(pods "$1" .metadata.name | sed -n 1p)" -- printenv "${@:2}" 2>/dev/null || true
}

a_changed_value_reaches_only_its_readers() {
    local untouched
    untouched=$(pods driver .metadata.uid; pods scheduler .metadata.uid)
    cat >changed.yaml <<'YAML'
settings:
  OUTBOARD_AUTO_SETUP: off
  OUTBOARD_SIGN_IN_S: 12096000
  OUTBOARD_AGENTS: {mine: 'echo $$ $(REDIS_URL)'}
  OUTBOARD_LOG_LEVEL:
YAML
    quietly kube patch secret outboard --patch '{"stringData": {"GITLAB_WEBHOOK_SECRET": "hush"}}'
    quietly release upgrade --values changed.yaml --wait --timeout 10m
    expect "The pods that read none of it" \
        "$(pods driver .metadata.uid; pods scheduler .metadata.uid)" "$untouched"
    expect "What a GitHub worker has" "$(variables github OUTBOARD_AUTO_SETUP GITLAB_WEBHOOK_SECRET)" off
    # shellcheck disable=SC2016
    expect "What a gateway has" \
        "$(variables gateway GITLAB_WEBHOOK_SECRET OUTBOARD_SIGN_IN_S OUTBOARD_AGENTS)" \
        $'hush\n12096000\n''{"mine":"echo $$ $(REDIS_URL)"}'
}

doctor_finds_no_fault() {
    quietly kube exec deploy/outboard-gateway -- outboard doctor
    quietly kube exec deploy/outboard-scheduler -- outboard-scheduler --check
    quietly kube exec deploy/outboard-github -- outboard-github --check
    quietly kube exec statefulset/outboard-driver -- outboard-driver --check
}

# as_driver CHANGE asks for a harmless pod with that jq change, and stores nothing.
as_driver() {
    jq -n '{apiVersion: "v1", kind: "Pod", metadata: {name: "trial"}, spec: {
        automountServiceAccountToken: false, securityContext: {runAsUser: 1000},
        containers: [{name: "a", image: "a", securityContext: {
            allowPrivilegeEscalation: false, capabilities: {drop: ["ALL"]}}}]}} | '"$1" |
        kubectl --as system:serviceaccount:outboard:outboard-driver create --dry-run=server \
            --namespace "${2-outboard-sandboxes}" --filename -
}

drivers_may_only_keep_harmless_pods() {
    [[ $provider == kubernetes ]] || return 0
    quietly as_driver .
    refused forbidden as_driver . outboard
    refused "node's network" as_driver '.spec.hostPID = true'
    refused 'no volumes' as_driver '.spec.volumes = [{name: "a", hostPath: {path: "/tmp"}}]'
    refused 'no privileges' as_driver '.spec.containers[0].securityContext = {privileged: true}'
    refused 'as root' as_driver '.spec.containers[0].securityContext.runAsUser = 0'
    # The API server would warn of any pod that the level does not admit.
    expect "What Pod Security says of the control plane" "$(kubectl label --dry-run=server \
        --output name namespace outboard pod-security.kubernetes.io/enforce=restricted 2>&1)" \
        namespace/outboard
}

every_gateway_reaches_every_driver() {
    local session address
    session=$(session_new '{}')
    output_of "$session" 'echo there >file'
    for address in $(pods gateway .status.podIP); do
        wait_until prints 'outboard_tunnels 2' \
            bash -c "curl -s http://$address:7420/metrics | grep ^outboard_tunnels"
        expect "The file" "$(url=http://$address:7420 api "/v1/sessions/$session/files/content?path=file")" there
        expect "What SSH says" "$(OUTBOARD_URL=http://$address:7420 OUTBOARD_TOKEN=$token ssh -F none \
            -o "ProxyCommand=$releases/$this_release/service/usr/local/bin/outboard ssh %h" \
            -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error \
            -n "agent@$session" cat /workspace/file)" there
    done
    api "/v1/sessions/$session/archive" --data '{}' >/dev/null
}

# No checkpoint has the file yet.
installing_again_loses_nothing() {
    [[ $provider == kubernetes ]] || return 0
    local session
    session=$(session_new '{}')
    output_of "$session" 'echo kept >file'
    quietly helm --namespace outboard uninstall outboard --wait --cascade foreground
    quietly release install --wait --timeout 10m
    find_service
    expect "The file" "$(output_of "$session" 'cat file')" kept
    api "/v1/sessions/$session/archive" --data '{}' >/dev/null
}

# No sandbox may be running as the provider changes. With one driver, the new one has to leave a
# folder that the same driver made.
local_sandboxes_move_to_pods() {
    [[ $provider == kubernetes ]] || return 0
    local session
    for session in $(sql 'SELECT id FROM sessions'); do
        run_result "$(api "/v1/sessions/$session/archive" --data '{}' | jq -er .run_id)" >/dev/null
    done
    quietly release upgrade --set sandboxes.provider=local,driver.replicas=1 --wait --timeout 10m
    wait_until prints 1 ready_count driver
    session=$(session_new '{"provider": "local"}')
    output_of "$session" 'echo moved >file; echo home >~/file'
    run_result "$(api "/v1/sessions/$session/hibernate" --data '{}' | jq -er .run_id)" >/dev/null
    quietly release upgrade --set driver.replicas=1 --wait --timeout 10m
    expect "The files" "$(output_of "$session" 'echo on >>file; cat file ~/file' | xargs)" 'moved on home'
    expect "The provider" "$(api "/v1/sessions/$session" | jq -r .sandbox.provider)" kubernetes
    api "/v1/sessions/$session/archive" --data '{}' >/dev/null
    quietly release upgrade --wait --timeout 10m
}

evict() {
    jq -n --arg name "$1" '{apiVersion: "policy/v1", kind: "Eviction", metadata: {$name}}' |
        kubectl create --raw "/api/v1/namespaces/outboard/pods/$1/eviction" --filename -
}

# While the node is cordoned, an evicted pod has no successor.
evictions_take_one_pod_at_a_time() {
    local service pair
    quietly kubectl cordon node
    for service in "${services[@]}"; do
        mapfile -t pair < <(pods "$service" .metadata.name)
        quietly evict "${pair[0]}"
        refused 'disruption budget' evict "${pair[1]}"
    done
    quietly kubectl uncordon node
    for service in "${services[@]}"; do
        wait_until prints 2 ready_count "$service"
    done
}

# work USER makes one session after another, each with three turns of three commands. What is pushed
# must show each command's effect once.
work() {
    local round turn session prompt branch effects
    for ((round = 1; ; round++)); do
        [[ ! -e enough ]] || return 0
        session=$(session_new "{\"repo\": \"$REPO\", \"publish\": \"pr\"}")
        effects=''
        for turn in 1 2 3; do
            prompt=load-$1-$round-$turn.
            script_turn "$prompt" "echo $turn"{a,b,c}" >>effects; sleep 0.5"
            branch=$(run_result "$(turn_start "$session" "$prompt")" | jq -er .branch)
            effects+=" ${turn}a ${turn}b ${turn}c"
            expect "What $prompt pushed" " $(pushed "$branch:effects" | xargs)" "$effects"
            echo "$branch" >>turns
        done
        expect "The pull requests of $branch" \
            "$(pull_requests "map(select(.head.ref == \"$branch\")) | length")" 1
        api "/v1/sessions/$session/archive" --data '{}' >/dev/null
    done
}

has_turns() {
    (($(wc -l <turns) >= $1))
}

images_in_use() {
    kube get pods --output json | jq -r '[.items[].spec.containers[].image | sub(".*:"; "")] | unique[]'
}

an_upgrade_under_load_fails_nothing() {
    local user workers=() worker session lasting began turns_before generation
    generation=$(sql 'SELECT number FROM generation')
    : >turns
    for ((user = 1; user <= users; user++)); do
        work "$user" &
        workers+=($!)
    done
    if [[ $provider == kubernetes ]]; then
        session=$(session_new '{}')
        lasting=$(api "/v1/sessions/$session/exec" --data '{"timeout_s": 1800, "command":
            "echo once >>file; until [ -e go ]; do sleep 1; done; cat file"}' | jq -er .run_id)
        wait_until api "/v1/sessions/$session/files/content?path=file"
    fi
    wait_until has_turns "$users"

    began=$SECONDS turns_before=$(wc -l <turns)
    quietly release upgrade --set images.tag=next --wait --timeout 10m
    wait_until prints next images_in_use
    say "The upgrade took $((SECONDS - began)) s, in which $(($(wc -l <turns) - turns_before)) turns ended"
    wait_until has_turns $(($(wc -l <turns) + users))
    touch enough
    for worker in "${workers[@]}"; do
        wait "$worker"
    done
    if [[ $provider == kubernetes ]]; then
        api "/v1/sessions/$session/files/content?path=go" --request PUT --data '' >/dev/null
        expect "The output of the command that lasted" "$(run_result "$lasting" | jq -r .stdout)" once
    fi

    expect "The generation" "$(sql 'SELECT number FROM generation')" $((generation + 1))
    expect "The last migration" "$(sql 'SELECT max(name) FROM migrations')" 9999_next.sql
    expect "The failed runs" "$(sql "SELECT workflow, error_message FROM runs WHERE status = 'failed'")" ''
    expect "The restarts" "$(kube get pods --output json |
        jq '[.items[].status.containerStatuses[].restartCount] | add')" 0
    quietly kube exec deploy/outboard-gateway -- outboard audit verify
    say "$(wc -l <turns) turns succeeded. $(sql "SELECT format(
        'Of %s steps, %s took a second attempt, and the slowest took %s s', count(*),
        count(*) FILTER (WHERE attempts > 1),
        round(extract(epoch FROM max(finished_at - created_at) FILTER (WHERE kind <> 'sandbox.exec'))))
        FROM steps")"
}

the_older_release_cannot_come_back() {
    kube get deploy/outboard-scheduler --output json | jq --arg tag "$this_release" '{
        apiVersion: "v1", kind: "Pod", metadata: {name: "older"},
        spec: (.spec.template.spec | .restartPolicy = "Never"
            | .containers[0].image |= sub("next$"; $tag))}' | kube create --filename - >/dev/null
    quietly kube wait pod/older --for 'jsonpath={.status.phase}=Failed' --timeout "${patience_s}s"
    [[ $(kube logs older) == *'a newer release has used this database'* ]] || die "$(kube logs older)"
    quietly kube delete pod/older
}

serve_metrics() {
    node "$root/tests/fakes/dist/metrics.js" --source "$url/metrics" --port 8443 \
        --cert /run/cluster/admin.crt --key /run/cluster/admin.key &
    kubectl create --filename - >/dev/null <<YAML
{apiVersion: v1, kind: Service, metadata: {name: metrics}, spec: {ports: [{name: https, port: 443}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: metrics, labels: {kubernetes.io/service-name: metrics}}
addressType: IPv4
endpoints: [{addresses: [$NODE_ADDRESS], conditions: {ready: true}}]
ports: [{name: https, port: 8443}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.external.metrics.k8s.io}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  service: {namespace: default, name: metrics}
  insecureSkipTLSVerify: true
  groupPriorityMinimum: 100
  versionPriority: 100
YAML
    quietly kubectl wait apiservice/v1beta1.external.metrics.k8s.io --for condition=Available \
        --timeout "${patience_s}s"
}

scheduler_count() {
    pods scheduler .metadata.name | wc -l
}

# Three model calls are held, and the autoscaler is told that one is enough for a scheduler.
schedulers_follow_their_queue() {
    local runs=() run
    serve_metrics
    quietly release upgrade --reuse-values --wait --timeout 10m \
        --set scheduler.autoscaling.enabled=true,scheduler.autoscaling.queues.model=1 \
        --set scheduler.autoscaling.behavior.scaleDown.stabilizationWindowSeconds=0
    wait_until prints 2 ready_count scheduler
    jq -n '[range(3) | {when: "Hold on", text: "Held.", hold: true}]' |
        curl --silent --fail --output /dev/null --data @- "$model/control/replies"
    for _ in 1 2 3; do
        runs+=("$(turn_start "$(session_new '{}')" 'Hold on')")
    done
    wait_until prints 3 ready_count scheduler
    curl --silent --fail --output /dev/null --data '' "$model/control/release"
    for run in "${runs[@]}"; do
        run_result "$run" >/dev/null
    done
    wait_until prints 2 scheduler_count
}
