"""BEAGLE's raw, centred and refined spaces on Wikipedia file 2: ratings, neighbours and density."""

import harness
import numpy as np

import permutext as pt

TESTS = ("rg65", "ws353", "simlex999", "men3000")
SPACES = {
    "raw": {"refine": False},
    "centred": {"center": True},
    "centred, context alone": {"center": True, "channel": "context"},
    "refined": {"refine": True},
}


def main() -> None:
    model = pt.preset("beagle").update(harness.unpack_wikipedia(2))
    paths = [harness.get_data_path("ratings", f"{test}.tsv") for test in TESTS]
    for name, options in SPACES.items():
        space = model.space(**options)
        scores = [pt.evaluate(space, path).score for path in paths]
        harness.report_measurement(f"{name}: mean ρ", np.mean(scores))
        neighbor_count = pt.Workbench(space).density(["king"]).column("neighbors")[0]
        harness.report_measurement("  neighbours of king that density counts", neighbor_count)
        print("  dog:", *space.neighbors("dog", 5).column("word"))


if __name__ == "__main__":
    main()
