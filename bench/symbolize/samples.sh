#!/bin/bash
# The large files that the symbolizer's benchmarks read, and how commands are timed on them. Takes
# the build folder from the arguments.

build=$(realpath "$1")
shift
tools=$build/bench/symbolize
cache=${XDG_CACHE_HOME:-$HOME/.cache}/unspool-bench
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset DEBUGINFOD_URLS

debug_file_of() {
  readelf -n "$1" | sed -n 's|.*Build ID: \(..\)\(.*\)|/usr/lib/debug/.build-id/\1/\2.debug|p'
}

fetch_libjvm() {
  [ -f "$cache/libjvm" ] && return
  mkdir -p "$cache"
  (cd "$work" && apt-get download -qq openjdk-17-dbg && dpkg -x openjdk-17-dbg*.deb jdk) >&2
  mv "$(find "$work/jdk" -type f -printf '%s %p\n' | sort -n | tail -1 | cut -d' ' -f2)" \
    "$cache/libjvm.zlib"
  objcopy --decompress-debug-sections "$cache/libjvm.zlib" "$work/libjvm"
  mv "$work/libjvm" "$cache/libjvm"
}

libraries=/usr/lib/$(gcc -print-multiarch)
declare -A files=(
  [libc]=$(debug_file_of "$libraries/libc.so.6")
  [libstdc++]=$libraries/debug/libstdc++.so.6
  [python3.11]=$(debug_file_of /usr/bin/python3.11)
  [libjvm]=$cache/libjvm
  [libjvm, zlib]=$cache/libjvm.zlib
)

choose_addresses() { "$tools/symbolize_addresses" "${files[$1]}" "$2" >"$work/addresses"; }

# measure COMMAND...: the microseconds and peak kilobytes of the fastest of $runs runs, with the
# chosen addresses as input.
measure() {
  for _ in $(seq "${runs:-3}"); do
    local start=${EPOCHREALTIME/[.,]/}
    /usr/bin/time -q -f %M -o "$work/memory" "$@" <"$work/addresses" >/dev/null || [ -n "${crashes-}" ]
    echo "$((${EPOCHREALTIME/[.,]/} - start)) $(cat "$work/memory")"
  done | sort -n | sed -n 1p
}
