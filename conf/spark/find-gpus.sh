#!/bin/sh
# Tells Spark this machine's GPUs.
set -eu
indices=$(nvidia-smi --query-gpu=index --format=csv,noheader)
printf '{"name": "gpu", "addresses": [%s]}\n' "$(echo "$indices" | sed 's/.*/"&"/' | paste -sd, -)"
