#!/bin/sh
# Usage: bootstrap.sh [claude|codex] [PERSONA]
set -eu
command -v neon-soul >/dev/null || { echo "neon-soul is not on the PATH; install it first" >&2; exit 1; }
neon-soul persona init ${2:+--persona "$2"}
exec neon-soul install "${1:-claude}"
