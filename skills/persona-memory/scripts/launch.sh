#!/bin/sh
# Usage: launch.sh claude|codex [ARGUMENTS FOR THE HOST]
set -eu
host=${1:?name claude or codex}
shift
exec neon-soul launch "$host" -- "$@"
