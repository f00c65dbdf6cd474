#!/bin/sh
# Prints the first lines of its input, slowly if asked to.
head -n "${LIMIT:-10}" | while read -r item; do
    echo "$item"
    sleep "${RATE_LIMIT:-0}"
done
