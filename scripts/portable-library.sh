#!/bin/sh
# usage: portable-library.sh ARCH TARGET-FOLDER
# Builds the NIF against glibc 2.28, and checks that it needs nothing newer.
set -eu

triple=$1-unknown-linux-gnu
linker=cc
[ "$1" = "$(uname -m)" ] || linker=$1-linux-gnu-gcc
sysroot=$(python3 scripts/toolchain.py "sysroot-$1")/$1-conda-linux-gnu/sysroot

RUSTFLAGS="-C linker=$linker -C link-arg=--sysroot=$sysroot -C link-arg=-B$sysroot/usr/lib64 -L native=$sysroot/usr/lib64" \
  cargo build --release --locked -p rabbit-json-nif --target "$triple" --target-dir "$2"

newest=$(objdump -p "$2/$triple/release/librabbit_json_nif.so" | grep -o 'GLIBC_[0-9A-Z_.]*' | sort -V | tail -n 1)
echo "the library needs $newest"
[ "$(printf '%s\n' "$newest" GLIBC_2.28 | sort -V | tail -n 1)" = GLIBC_2.28 ]
