# shellcheck shell=bash
# What the tests/run scripts do first: clear the environment, install and build.

# shellcheck source=deploy/setup.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../deploy/setup.sh"

werror=${OUTBOARD_WERROR:-OFF}

# The system tests that tests/run leaves to tests/run-slow.
# shellcheck disable=SC2034
slow_tests='slow_*|conformance/vercel_*|@(collection|frozen|full_disk|images|limits|tunnel|vercel*)/*'

# No test may spend a real key or touch a real installation.
unset "${!OUTBOARD_@}" "${!ANTHROPIC_@}" "${!OPENAI_@}" "${!GITHUB_@}" "${!VERCEL_@}" \
    "${!ELEVENLABS_@}" "${!POSTGRES_URL@}" "${!REDIS_URL@}" "${!ENCRYPTION_KEY@}" \
    "${!AWS_@}" "${!AZURE_@}" "${!GOOGLE_@}" "${!GCE_@}" "${!GITEA_@}" CLOUD_ML_REGION \
    SANDBOX_PROVIDER

# Criterion reports success for a program whose tests were lost in linking.
criterion() {
    local program=$root/build/test/bin/$1
    if [[ ! $("$program" --list 2>&1) ]]; then
        say "$1 holds no tests"
        return 1
    fi
    "$program" "${@:2}"
}

# initdb is most of a first start, so tests begin with a copy of one cluster that has no database.
make_seed() {
    local seed=$root/build/test/seed draft url up
    draft=$(mktemp -d)
    rm -rf "$seed"
    "$root/build/test/bin/outboard" up --data-dir "$draft" --listen 127.0.0.1:0 &>/dev/null &
    up=$!
    until [[ -e $draft/client.env ]]; do
        kill -0 "$up" 2>/dev/null || return 0 # the tests will say why
        sleep 0.1
    done
    url=$(sed -n 's/^POSTGRES_URL=//p' "$draft/client.env")
    psql -Xq "${url%/*}/postgres" -c 'DROP DATABASE outboard WITH (FORCE)'
    kill "$up"
    wait "$up"
    mkdir -m 700 "$seed" "$seed/secrets"
    cp -a "$draft/postgres" "$seed"
    cp -a "$draft/secrets/postgres-password" "$seed/secrets"
    rm -rf "$draft"
}

provide build running tests
offer_apparmor_profile
provide_node_modules
quietly npm --prefix "$root/tests" run build
build test -DCMAKE_BUILD_TYPE=Debug -DOUTBOARD_SANITIZE=ON -DOUTBOARD_TESTS=ON \
    -DOUTBOARD_WERROR="$werror"
build_web test
