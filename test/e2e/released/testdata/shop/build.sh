#!/bin/sh
# Builds the programs into ./bin. The argument is the directory of memtrack.h.
set -eu
mkdir -p bin
relative="-ffile-prefix-map=$PWD=."
cp "$1/memtrack.h" src/
gcc -g -O0 "$relative" -shared -fPIC src/text.c -o bin/libtext.so
gcc -g -O0 "$relative" -Isrc src/shop.c -o bin/shop -Lbin -ltext "-Wl,-rpath,\$ORIGIN"
gcc -O0 -Isrc src/shop.c -o bin/bare -Lbin -ltext "-Wl,-rpath,\$ORIGIN"
gcc -g -O1 "$relative" src/search.c -o bin/search
