#!/bin/sh
# Runs each fuzz target for the given number of seconds, or only the targets named after it.
# Findings land in native/fuzz/artifacts/.
set -eu

seconds=$1
shift
[ $# -gt 0 ] || set -- compile body index meter skim
tools=${XDG_CACHE_HOME:-$HOME/.cache}/rabbitmq_json_exchange/cargo-fuzz
[ -x "$tools/bin/cargo-fuzz" ] || cargo install cargo-fuzz --locked --root "$tools"
PATH=$tools/bin:$PATH

node scripts/fuzz-seeds.js native/fuzz/corpus
for target; do
  # Sanitizers need a nightly compiler. Our code has no unsafe for them to check.
  cargo fuzz run --fuzz-dir native/fuzz --sanitizer none --release --debug-assertions "$target" -- \
    -max_total_time="$seconds" -timeout=10 -max_len=4096 -dict=native/fuzz/tokens.dict -print_final_stats=1
done
