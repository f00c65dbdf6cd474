#!/bin/sh
# Turns a title into the part of a URL that names it.

printf '%s' "$1" | tr '[:upper:]' '[:lower:]' | tr -c '[:alnum:]' '-' | sed 's/^-//; s/-$//'
