#!/usr/bin/env bash
# Tries loadgen on the server libraries that come from npm, which it installs into build/protocols.
# It needs Node.js 26 with npm, and a built loadgen. Arguments select tests by name.
set -euo pipefail
cd "$(dirname "$0")/.."

mkdir -p build/protocols
cp fixtures/services/protocols/package.json build/protocols
npm install --prefix build/protocols --ignore-scripts --no-audit --no-fund --loglevel=error
NODE_PATH=$PWD/build/protocols/node_modules exec /usr/bin/python3 -B loadgen/tests/node_libraries_test.py "$@"
