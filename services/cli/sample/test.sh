#!/bin/sh
failures=0

expect() {
    actual=$(sh slugify.sh "$1")
    if [ "$actual" = "$2" ]; then
        echo "ok    $1"
    else
        echo "FAIL  $1: expected $2, got $actual"
        failures=$((failures + 1))
    fi
}

expect 'Outboard' 'outboard'
expect 'Release notes' 'release-notes'
expect 'Hello, world!' 'hello-world'
expect 'What is new in 2.0?!' 'what-is-new-in-2-0'
exit "$failures"
