# shellcheck shell=bash
# What the chart's checks run beside the cluster, and how they reach the installation.

# shellcheck source=tests/kubernetes/chart.d/images.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/images.sh"

scratch=/run/scratch
chart=$root/deploy/helm/outboard
provider=${CHART_PROVIDER:-kubernetes}
patience_s=300
url='' token='' model='' github=''

wait_until() {
    local deadline=$((SECONDS + patience_s))
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || die "Gave up waiting for: $*"
        sleep 1
    done
}

# expect WHAT ACTUAL EXPECTED
expect() {
    [[ $2 == "$3" ]] || die "$1 is \"$2\", but should be \"$3\""
}

# prints TEXT COMMAND...
prints() {
    [[ $("${@:2}") == "$1" ]]
}

# refused WORDS COMMAND... requires the command to fail, and to say that.
refused() {
    local output
    ! output=$("${@:2}" 2>&1) || die "This should have failed: ${*:2}"
    [[ $output == *"$1"* ]] || die "$output" "That lacks \"$1\""
}

# The stores are outside the cluster, as rented ones would be.
start_stores() {
    local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    export POSTGRES_URL=postgres://outboard@$NODE_ADDRESS/postgres REDIS_URL=redis://$NODE_ADDRESS
    export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=not-a-secret
    PATH=$(pg_config --bindir):$PATH
    install -d -o 65534 /var/lib/postgres /var/lib/bucket
    quietly "${nobody[@]}" initdb --no-sync --username outboard --encoding UTF8 /var/lib/postgres
    echo 'host all all samenet trust' >>/var/lib/postgres/pg_hba.conf
    "${nobody[@]}" postgres -D /var/lib/postgres -h "$NODE_ADDRESS" -k '' &>/var/log/postgres.log &
    redis-server --bind "$NODE_ADDRESS" --protected-mode no --save '' &>/var/log/redis.log &
    jq -n '{identities: [{name: "test", actions: ["Admin"], credentials: [
        {accessKey: env.AWS_ACCESS_KEY_ID, secretKey: env.AWS_SECRET_ACCESS_KEY}]}]}' >s3.json
    "$cache/seaweedfs/bin/weed" server -dir /var/lib/bucket -ip 127.0.0.1 -master.telemetry=false \
        -master.volumeSizeLimitMB 256 -volume.max 32 -s3 -s3.config s3.json \
        -s3.ip.bind "$NODE_ADDRESS" -s3.localSocket "$scratch/s3.sock" \
        -filer.localSocket "$scratch/filer.sock" &>/var/log/bucket.log &
    wait_until curl --fail --request PUT --aws-sigv4 aws:amz:us-east-1:s3 \
        --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
        --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "http://$NODE_ADDRESS:8333/outboard"
    wait_until sql 'SELECT 1'
}

start_stand_ins() {
    export ANTHROPIC_API_KEY=stand-in-key GITHUB_TOKEN=stand-in-token REPO=acme/slugify
    cp -r "$root/services/cli/sample" sample
    git -C sample init --quiet --initial-branch main
    git -C sample add .
    git -C sample -c user.name=Test -c user.email=test@localhost commit --quiet --message First
    git clone --quiet --bare sample "github/$REPO.git"
    node "$root/tests/fakes/dist/model.js" --key "$ANTHROPIC_API_KEY" >model.url &
    node "$root/tests/fakes/dist/github.js" --root "$PWD/github" --token "$GITHUB_TOKEN" >github.url &
    wait_until test -s model.url -a -s github.url
    model=$(<model.url) github=$(<github.url)
}

# The requests are small, so that two releases fit on a node with two cores.
write_values() {
    cat >values.yaml <<YAML
images: {registry: $registry}
settings:
  OUTBOARD_PUBLIC_URL: http://outboard.outboard.svc.cluster.local
  OUTBOARD_S3_URL: http://$NODE_ADDRESS:8333/outboard
  OUTBOARD_MODEL: anthropic/stand-in
  OUTBOARD_NETWORK: none
  ANTHROPIC_BASE_URL: $model
  GITHUB_SERVER_URL: $github
  GITHUB_API_URL: $github/api/v3
sandboxes:
  provider: $provider
  warmPods: 1
  pod: {resources: {requests: {cpu: 10m, memory: 32Mi}}}
gateway: &small {resources: {requests: {cpu: 50m}}}
scheduler: *small
driver: *small
github: *small
YAML
}

sql() {
    psql -XAtq "$POSTGRES_URL" -c "$1"
}

kube() {
    kubectl --namespace outboard "$@"
}

# release COMMAND [OPTION...] is Helm's, with the test's values.
release() {
    helm --namespace outboard "$1" outboard "$chart" --values values.yaml "${@:2}"
}

# pods SERVICE FILTER prints what a jq filter makes of each pod that is not being deleted.
pods() {
    kube get pods --selector "app.kubernetes.io/component=$1" --output json |
        jq -r ".items[] | select(.metadata.deletionTimestamp | not) | $2"
}

ready_count() {
    pods "$1" '.status.conditions[] | select(.type == "Ready" and .status == "True") | 1' | wc -l
}

find_service() {
    url=http://$(kube get service outboard --output 'jsonpath={.spec.clusterIP}')
}

# api PATH [CURL_OPTION...] goes through the Service, and never tries twice.
api() {
    curl --silent --show-error --fail-with-body --max-time 60 \
        --header "Authorization: Bearer $token" "${@:2}" "$url$1"
}

# script_turn PROMPT COMMAND... has the model answer that prompt with these commands, one by one.
script_turn() {
    jq -n --arg when "$1" '[($ARGS.positional[] | {calls: [{name: "bash", arguments: {command: .}}]}),
        {text: "Done."}] | map(.when = $when)' --args "${@:2}" |
        curl --silent --fail --output /dev/null --data @- "$model/control/replies"
}

# session_new BODY and turn_start SESSION PROMPT print an id.
session_new() {
    api /v1/sessions --data "$1" | jq -er .id
}

turn_start() {
    api "/v1/sessions/$1/messages" --data "{\"text\": \"$2\"}" | jq -er .run_id
}

# run_result RUN waits for it to succeed, and prints its result.
run_result() {
    local deadline=$((SECONDS + 2 * patience_s)) run='"finished_at":null'
    while [[ $run == *'"finished_at":null'* ]] && ((SECONDS < deadline)); do
        run=$(api "/v1/runs/$1?wait=2") || die "$run" "Could not ask about $1"
    done
    jq -e 'select(.status == "succeeded") | .result' <<<"$run" || die "$run" "That run has not succeeded"
}

# output_of SESSION COMMAND
output_of() {
    run_result "$(api "/v1/sessions/$1/exec" --data "$(jq -n --arg command "$2" '{$command}')" |
        jq -er .run_id)" | jq -j .stdout
}

pushed() {
    git -C "github/$REPO.git" show "$1"
}

# pull_requests FILTER
pull_requests() {
    curl --silent --fail "$github/control/state" | jq -r ".pulls | $1"
}
