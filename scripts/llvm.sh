#!/bin/sh
# Finds or installs LLVM 22 with its static libraries. Usage: llvm.sh PYTHON FOLDER
# Prints its prefix, or nothing if cargo finds it unaided. Only conda-forge's build goes into FOLDER.
set -eu
python=$1 folder=$2
scripts=$(dirname "$0")

# Whether a program links against the LLVM of this llvm-config, as llvm-sys will link it.
links() {
    case $("$1" --version 2>/dev/null) in 22.*) ;; *) return 1 ;; esac
    "$1" --link-static --libs >/dev/null 2>&1 || return 1
    # shellcheck disable=SC2046
    echo 'int main(void) { return 0; }' |
        cc -o /dev/null -x c - -x none -L"$("$1" --libdir)" $("$1" --link-static --system-libs) -lstdc++ 2>/dev/null
}

for tool in cargo cc; do
    command -v $tool >/dev/null || { [ $tool = cc ] && "$scripts/apt.sh" build-essential; } || {
        echo "Building warpbook needs Rust and a C compiler, and \`$tool\` is not on PATH." >&2
        exit 1
    }
done

if [ -n "${LLVM_SYS_221_PREFIX:-}" ]; then
    links "$LLVM_SYS_221_PREFIX/bin/llvm-config" || {
        echo "LLVM_SYS_221_PREFIX=$LLVM_SYS_221_PREFIX does not hold LLVM 22 with its static libraries." >&2
        exit 1
    }
    echo "$LLVM_SYS_221_PREFIX"
    exit
fi

links llvm-config-22 && exit
if "$scripts/apt.sh" llvm-22-dev libpolly-22-dev libzstd-dev zlib1g-dev libxml2-dev libffi-dev g++; then
    links llvm-config-22 && exit
fi

mkdir -p "$folder"
folder=$(cd "$folder" && pwd)
prefix=$folder/llvm
if [ ! -e "$prefix/.complete" ]; then
    echo "Installing LLVM 22 from conda-forge into $prefix" >&2
    if ! micromamba=$(command -v micromamba); then
        "$python" -m pip install --quiet --upgrade --target "$folder/rattler" 'py-rattler>=0.20' >&2
        PYTHONPATH=$folder/rattler "$python" "$scripts/get_micromamba.py" "$folder/micromamba" >&2
        micromamba=$folder/micromamba/bin/micromamba
    fi
    case $(uname -m) in x86_64) platform=linux-64 ;; *) platform=linux-$(uname -m) ;; esac
    rm -rf "$prefix"
    "$micromamba" create --quiet --yes --root-prefix "$folder/mamba" --prefix "$prefix" \
        --override-channels --channel conda-forge \
        llvmdev=22 zlib zstd-static libxml2-devel "libstdcxx-devel_$platform" >&2

    # This LLVM needs a newer libstdc++ than the system's, and the wheel must outlive this folder. With the names that
    # the linker looks for gone, it takes the static libraries, and the system's libgcc.
    cp "$prefix"/lib/gcc/*/*/libstdc++.a "$prefix/lib/"
    (cd "$prefix/lib" && rm -f libstdc++.so libz.so libzstd.so libgcc_s.so)
    links "$prefix/bin/llvm-config" || {
        echo "The LLVM in $prefix does not link on this machine." >&2
        exit 1
    }
    touch "$prefix/.complete"
fi
echo "$prefix"
