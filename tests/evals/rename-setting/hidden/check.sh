#!/bin/sh
set -e
shown() {
    seq 20 | env "$@" sh list.sh | wc -l
}
test "$(shown RATE_LIMIT=0)" -eq 10
test "$(shown MAX_ITEMS=3)" -eq 3
test "$(shown LIMIT=4)" -eq 4
test "$(shown LIMIT=4 MAX_ITEMS=5)" -eq 5
grep -q MAX_ITEMS README.md
grep -q RATE_LIMIT README.md
grep -q RATE_LIMIT list.sh
