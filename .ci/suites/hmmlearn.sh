#!/usr/bin/env bash
# Holds `score`, `decode` and one step of `fit hmm` against hmmlearn.
set -euo pipefail
source .ci/common.sh

need python3-venv
venv=$TOOLS/hmmlearn
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check hmmlearn==0.3.3 ruff==0.17.8 mypy==2.5.0

script=tests/models/against_hmmlearn.py
"$venv/bin/ruff" check --no-cache --line-length 120 "$script"
"$venv/bin/ruff" format --no-cache --line-length 120 --check "$script"
"$venv/bin/mypy" --strict --ignore-missing-imports --cache-dir "$venv/mypy-cache" "$script"

cargo build
"$venv/bin/python" "$script" target/debug/regimed
