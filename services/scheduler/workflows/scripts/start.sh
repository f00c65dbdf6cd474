#!/bin/bash
# start.sh [STEP...] follows repository_script.sh. It runs the start script, or else the steps.
provide_sudo
if (($#)) && [[ ! -f .outboard/start.sh ]]; then
    run_steps "$@"
else
    run_script .outboard/start.sh /dev/null
fi
