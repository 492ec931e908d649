#!/bin/bash
# Builds the kernels with AddressSanitizer and coverage, and fuzzes each target for SECONDS_EACH. Needs clang,
# and its sanitizers' runtime: on Debian, libclang-rt-dev.
set -euo pipefail
PROJECT=$(realpath "$(dirname "$0")/../..")
WORK=$PROJECT/build/fuzz
rm -rf "$WORK"
mkdir -p "$WORK/source"
cd "$WORK"
git -C "$PROJECT" ls-files -z | tar -C "$PROJECT" --null -cT - | tar -C source -x

"$PYTHON" -m venv --without-pip venv
CC=clang LDSHARED="clang -shared" CFLAGS="-fsanitize=address,fuzzer-no-link" \
  "$PYTHON" -m pip --python venv/bin/python install -q atheris ./source
runtime=$(venv/bin/python -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so

for target in ${TARGETS:-sensors packed control bundles uplink}; do
  LD_PRELOAD=$runtime ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=64:malloc_context_size=2 PYTHONMALLOC=malloc \
    OPENBLAS_NUM_THREADS=1 PYTHONPATH=source/tests/support venv/bin/python source/tests/evidence/fuzz.py "$target" \
    -max_total_time="${SECONDS_EACH:-120}" -len_control=0 -rss_limit_mb=2000 -malloc_limit_mb=512 -timeout=60 \
    -seed=1 2>"$target.log" || { tail -40 "$target.log"; exit 1; }
  echo "$target: $(grep DONE "$target.log")"
done
