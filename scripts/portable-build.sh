#!/bin/sh
# usage: portable-build.sh ARCH TARGET-FOLDER
# Builds the NIF and json-filter against glibc 2.28, and checks that they need nothing newer.
set -eu

triple=$1-unknown-linux-gnu
compiler=cc
[ "$1" = "$(uname -m)" ] || compiler=$1-linux-gnu-gcc
sysroot=$(python3 scripts/toolchain.py "sysroot-$1")/$1-conda-linux-gnu/sysroot

export RUSTFLAGS="-C linker=$compiler -C link-arg=--sysroot=$sysroot -C link-arg=-B$sysroot/usr/lib64 -L native=$sysroot/usr/lib64"
# The compiler's libgcc_s needs a newer glibc, but at run time the machine's own is used.
RUSTFLAGS="$RUSTFLAGS -C link-arg=-Wl,--allow-shlib-undefined"
# One at a time, so that the NIF gets none of the features that json-filter asks of a library.
for package in rabbit-json-nif json-filter; do
  # For the C in json-filter's TLS. A cross compiler has newer headers of its own, ahead of a sysroot's.
  env "CC_$1_unknown_linux_gnu=$compiler" "CFLAGS_$1_unknown_linux_gnu=--sysroot=$sysroot -isystem $sysroot/usr/include" \
    cargo build --release --locked -p $package --target "$triple" --target-dir "$2"
done

for file in librabbit_json_nif.so json-filter; do
  newest=$(objdump -p "$2/$triple/release/$file" | grep -o 'GLIBC_[0-9A-Z_.]*' | sort -V | tail -n 1)
  echo "$file needs $newest"
  [ "$(printf '%s\n' "$newest" GLIBC_2.28 | sort -V | tail -n 1)" = GLIBC_2.28 ]
done
