#!/bin/sh
# Installs Debian packages. Fails, having changed nothing, without root or where apt lacks one of them.
set -eu
command -v apt-get >/dev/null || exit 1
if [ "$(id -u)" = 0 ]; then
    sudo=
elif sudo -n true 2>/dev/null; then
    sudo="sudo -n"
else
    exit 1
fi

# One unreachable source fails the update, and leaves the others usable.
$sudo apt-get update -qq >&2 || true
apt-get install --simulate --no-install-recommends "$@" >/dev/null 2>&1 || exit 1
echo "Installing with apt: $*" >&2
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >&2
