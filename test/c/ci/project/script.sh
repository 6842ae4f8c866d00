#!/bin/sh
# sort leaks, and that is not this test's fault.
./tidy | sort | sed 's/tidy/ok/'
