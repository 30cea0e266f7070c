#!/bin/sh
# Makes sure that the tests find a Chromium: the system's, Debian's, or else Playwright's own build.
set -eu
for name in chromium chromium-browser google-chrome; do
    command -v $name >/dev/null && exit
done
"$(dirname "$0")/apt.sh" chromium fonts-dejavu-core && exit
python -m playwright install chromium
