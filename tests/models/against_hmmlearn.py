"""Checks likelihoods, posteriors, Viterbi paths and one Baum-Welch step against hmmlearn: against_hmmlearn.py REGIMED"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from hmmlearn.hmm import CategoricalHMM, GaussianHMM

TOLERANCE = 1e-9
LENGTHS = [700, 1, 300]
SHAPES = [(3, 1, "diag"), (4, 4, "diag"), (8, 8, "full"), (16, 39, "diag"), (5, 1, "categorical")]


def random_model(states: int, columns: int, kind: str, is_sparse: bool) -> tuple[Any, dict[str, Any]]:
    """The same model for hmmlearn, with its priors off, and as a model file."""
    rng = np.random.default_rng(states)
    emission: dict[str, Any]
    if kind == "categorical":
        peer = CategoricalHMM(states, n_iter=1, init_params="")
        peer.emissionprob_ = rng.dirichlet(np.ones(6), states)
        emission = {"kind": kind, "symbols": list("012345"), "probabilities": peer.emissionprob_.tolist()}
    else:
        peer = GaussianHMM(states, kind, n_iter=1, init_params="", covars_prior=0)
        peer.means_ = rng.normal(size=(states, columns))
        mixing = rng.normal(size=(states, columns, columns))
        matrices = mixing @ mixing.transpose(0, 2, 1) / columns + np.eye(columns)
        peer.covars_ = spreads = matrices if kind == "full" else matrices.diagonal(axis1=1, axis2=2)
        name = "covariances" if kind == "full" else "variances"
        emission = {"kind": "gaussian", "means": peer.means_.tolist(), name: spreads.tolist()}
    ring = np.eye(states) + np.roll(np.eye(states), 1, axis=1)
    weights = rng.uniform(0.2, 1, (states, states)) * (ring if is_sparse else 1) + 3 * np.eye(states)
    peer.startprob_, peer.transmat_ = rng.dirichlet(np.ones(states)), weights / weights.sum(axis=1, keepdims=True)
    chain = {"start": peer.startprob_.tolist(), "transitions": peer.transmat_.tolist()}
    names = [f"x{column}" for column in range(columns)]
    return peer, {"format": 1, "kind": "hmm", "columns": names, **chain, "emission": emission}


def compare(regimed: Path, folder: Path, peer: Any, model: dict[str, Any]) -> None:
    def run(arguments: str) -> list[Any]:
        done = subprocess.run([regimed, *arguments.split()], cwd=folder, check=True, capture_output=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def agree(ours: Any, theirs: Any) -> None:
        np.testing.assert_allclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE)

    rows, _ = peer.sample(sum(LENGTHS), random_state=0)
    table = np.column_stack([np.repeat(range(len(LENGTHS)), LENGTHS), rows])
    header = ",".join(["sequence", *model["columns"]])
    np.savetxt(folder / "data.csv", table, fmt="%.17g", delimiter=",", header=header, comments="")
    (folder / "model.json").write_text(json.dumps(model))

    scores = [record["log_likelihood"] for record in run("score model.json data.csv --json")]
    agree(scores, [peer.score(part) for part in np.split(rows, np.cumsum(LENGTHS)[:-1])])
    decoded = run("decode model.json data.csv --json")
    agree([list(record["posterior"].values()) for record in decoded], peer.predict_proba(rows, LENGTHS))
    np.testing.assert_array_equal([record["state"] for record in decoded], peer.predict(rows, LENGTHS))

    run("fit hmm data.csv --init model.json --iterations 1 --concentration 0 -o next.json")
    ours = json.loads((folder / "next.json").read_text())
    peer.fit(rows, LENGTHS)
    agree(ours["start"], peer.startprob_)
    agree(ours["transitions"], peer.transmat_)
    emission = ours["emission"]
    if "probabilities" in emission:
        agree(emission["probabilities"], peer.emissionprob_)
    else:
        agree(emission["means"], peer.means_)
        agree(emission.get("covariances") or [np.diag(row) for row in emission["variances"]], peer.covars_)


def main() -> None:
    for states, columns, kind in SHAPES:
        for is_sparse in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                compare(Path(sys.argv[1]).resolve(), Path(folder), *random_model(states, columns, kind, is_sparse))
            print(f"agrees: {states} states, {columns} columns, {kind}{', sparse' * is_sparse}")


if __name__ == "__main__":
    main()
