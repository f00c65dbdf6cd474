#!/bin/sh
# count.sh FILE... prints how many lines the files have in all.
echo "$@" | xargs cat | wc -l
