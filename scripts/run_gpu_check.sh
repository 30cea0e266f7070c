#!/bin/sh
# Runs warpbook's GPU tests, then times kernels and launches. Arguments go to benches/gpu.py.
# It needs a GPU, and a Python ($PYTHON, or python3) with NumPy, pytest and numba-cuda. It installs nothing.
set -eu
cd "$(dirname "$0")"
python=${PYTHON:-python3}

site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT
for wheel in wheels/*.whl; do
    "$python" -m zipfile --extract "$wheel" "$site"
done
export PYTHONPATH="$site${PYTHONPATH:+:$PYTHONPATH}"
export JUPYTER_PATH="$site/share/jupyter"
"$python" -m warpbook install --prefix "$site"

# A failed step must not hide what the later ones find.
status=0
"$python" -m warpbook doctor || status=1
"$python" -m pytest -p no:cacheprovider tests/gpu || status=1
"$python" benches/gpu.py "$@" || status=1
exit $status
