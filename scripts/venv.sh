#!/bin/sh
# Makes a virtual environment whose pip knows dependency groups. Usage: venv.sh PYTHON FOLDER
set -eu
python=$1 folder=$2

if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
    echo "warpbook needs Python 3.10 or later. Name one with: make PYTHON=python3.12" >&2
    exit 1
fi

if "$python" -c 'import ensurepip' 2>/dev/null; then
    "$python" -m venv "$folder"
    "$folder/bin/python" -m pip install --quiet --upgrade 'pip>=25.1'
    exit
fi

# Debian and Ubuntu keep pip's wheel in a package of its own. Unpacking that needs no root.
"$python" -m venv --without-pip "$folder"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
wheels=/usr/share/python-wheels
if ! ls $wheels/pip-*.whl >/dev/null 2>&1 && ! "$(dirname "$0")/apt.sh" python3-pip-whl; then
    if ! (cd "$scratch" && apt-get download -qq python3-pip-whl && dpkg-deb --extract ./*.deb .); then
        echo "$python has no pip for virtual environments. Install python3-venv, or name another: make PYTHON=..." >&2
        exit 1
    fi
    wheels=$scratch$wheels
fi
set -- "$wheels"/pip-*.whl
"$folder/bin/python" "$1/pip" install --quiet --ignore-installed 'pip>=25.1'
