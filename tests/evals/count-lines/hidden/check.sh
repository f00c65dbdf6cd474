#!/bin/sh
set -e
folder=$(mktemp -d)
printf 'a\nb\n' >"$folder/two lines"
printf 'c' >"$folder/unended"
: >"$folder/empty"
test "$(sh count.sh "$folder/two lines")" -eq 2
test "$(sh count.sh "$folder/unended" "$folder/empty" "$folder/unended")" -eq 2
