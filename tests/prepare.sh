# shellcheck shell=bash
# What tests/run and tests/run-extra do first: clear the environment, install and build.

# shellcheck source=deploy/setup.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../deploy/setup.sh"

werror=${OUTBOARD_WERROR:-OFF}

# No test may spend a real key or touch a real installation.
unset "${!OUTBOARD_@}" "${!ANTHROPIC_@}" "${!OPENAI_@}" "${!GITHUB_@}" "${!VERCEL_@}" \
    "${!ELEVENLABS_@}" "${!POSTGRES_URL@}" "${!REDIS_URL@}" "${!ENCRYPTION_KEY@}" \
    "${!AWS_@}" "${!GITEA_@}" SANDBOX_PROVIDER

# Criterion reports success for a program whose tests were lost in linking.
criterion() {
    local program=$root/build/test/bin/$1
    if [[ ! $("$program" --list 2>&1) ]]; then
        say "$1 holds no tests"
        return 1
    fi
    "$program" "${@:2}"
}

provide build running tests
offer_apparmor_profile
provide_node_modules
quietly npm --prefix "$root/tests" run build
build test -DCMAKE_BUILD_TYPE=Debug -DOUTBOARD_SANITIZE=ON -DOUTBOARD_TESTS=ON \
    -DOUTBOARD_WERROR="$werror"
