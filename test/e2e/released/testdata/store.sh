#!/bin/bash
# Writes the files of stored/ with the memtrack whose source and build directories are the arguments. It needs root: it
# works in a private /srv, so that the files hold no path of the machine that made them.
set -u
[ -n "${PRIVATE_SRV:-}" ] || exec unshare --mount env -i PATH=/usr/bin:/bin LC_ALL=C PRIVATE_SRV=1 "$(realpath "$0")" "$@"
here=$(dirname "$0")
mount -t tmpfs tmpfs /srv && cp -r "$here/shop" /srv/shop && cp -r "$2" /srv/memtrack && cd /srv/shop || exit
./build.sh "$1/include" || exit
# This one keeps the absolute paths of its sources.
g++ -g -O1 -pthread src/cart.cc -o bin/cart && strip -o bin/stripped bin/bare && cp bin/shop bin/vendor || exit
mkdir stored
PATH=/srv/memtrack:$PATH
run() { collect run --report text=/dev/null "$@"; }

run --write-baseline stored/shop.baseline -- bin/shop leaks
run --write-baseline old.baseline -- bin/shop config many
sed -i '/^leak /{h;N;/lose_\(1[1-9]\|[23].\) /{N;N;N;d}}' old.baseline
run --record stored/rich.mtrk --report json=stored/rich.json --show all --fail-on growth --suppressions shop.supp \
	--unused-suppressions --baseline old.baseline --max-peak 32K --max-allocations 70 --skip bin/vendor --skip bin/libtext.so \
	-- bin/shop leaks keep config pool grow actors fork run bin/vendor
run --record stored/plain.mtrk -- bin/shop leaks keep
run --record stored/grown.mtrk -- bin/shop keep coupon config import
run --record stored/events.mtrk --record-events -- bin/shop config pool fork
run --record stored/sampled.mtrk --record-events --sample 64K --seed 7 --fail-on definite -- bin/shop leaks import
run --record stored/sampled2.mtrk --sample 64K --seed 8 -- bin/shop import import
run --record stored/cxx.mtrk --show all -- bin/cart
run --record stored/symbolless.mtrk -- bin/shop run bin/bare run bin/stripped
run --record stored/deep.mtrk -- bin/shop deep
run --record stored/hostile.mtrk -- bin/shop hostile $'<i>"\e[1m\n::warning::\xff'
run --record stored/many.mtrk -- bin/shop many
run --record stored/clean.mtrk -- bin/shop keep
run --record stored/allowed.mtrk --fail-on none -- bin/shop coupon grow
run --record stored/incomplete.mtrk -- bin/shop kill
run --record stored/error.mtrk --fail-on growth -- bin/shop fail
run --record stored/warned.mtrk -- bin/shop double-free
run --record stored/inventory.mtrk --inventory -- bin/shop keep import
run --record stored/accesses.mtrk --accesses -- bin/search 100
run --record stored/accesses2.mtrk --accesses -- bin/search 50
run --access-log stored/accesses.jsonl -- bin/search 20

LD_PRELOAD=/srv/memtrack/libmemtrack.so bin/shop keep coupon wait >waiting &
until [ -s waiting ]; do sleep 0.1; done
collect snapshot $! --report json=stored/snapshot.json >/dev/null
collect why $! --report json=stored/why.json >/dev/null
kill $!

for command in $(collect --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
	echo "$command"
	collect "$command" --help | sed -n "/^Flags:/,/^\$/s/^ *\(--[a-z-]*\).*/$command \1/p"
done >stored/collect.flags
collect manual | sed 's/\\//g' | grep -o 'MEMTRACK_[A-Z_]\+' | sort -u >stored/variables
nm -D --defined-only /srv/memtrack/libmemtrack.so | cut -d' ' -f3 | sort >stored/symbols
cp stored/* "$here/stored/"
