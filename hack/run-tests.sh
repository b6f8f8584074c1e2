#!/bin/bash
# `make test`: lint and every test, from nothing. A cluster that was running before is left running.
set -euo pipefail
cd "$(dirname "$0")/.."

# The tests start hundreds of Python processes, and each would compile all that it imports.
unset PYTHONDONTWRITEBYTECODE

hack/cluster status >/dev/null 2>&1 || trap 'wait; hack/cluster down' EXIT

# Installing and building wait mostly on downloads and the disk, so they run beside the checks that need neither.
hack/cluster install-test-packages &
packages=$!
hack/cluster up &
cluster=$!
make lint
failed=0
.venv/bin/pytest tests/unit || failed=1
wait "$packages"
wait "$cluster"

.venv/bin/pytest tests/e2e -m 'not alone' --numprocesses 3 --dist loadfile || failed=1

# The tests that need the cluster to themselves mostly wait, so those that need no cluster run beside them.
report=$(mktemp)
.venv/bin/pytest tests/e2e -m alone >"$report" 2>&1 &
alone=$!
.venv/bin/pytest tests --ignore tests/e2e --ignore tests/unit --numprocesses 2 --dist loadfile || failed=1
wait "$alone" || failed=1
cat "$report"
rm "$report"
exit "$failed"
