"""How well the deep fNIRS signal is recovered from synthetic recordings, beside short-channel regression."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.signal import resample

from mien_training.study import deep, nirs, synthetic
from mien_training.study.snirf import read_recording

METHODS = {
    "MEMD and NLMS": deep.deep_signal,
    "short-channel regression": deep.regressed,
    "band-pass alone": lambda layers: deep.band_pass(layers[:, -1]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000, help="the method was tuned on seeds below 10")
    parser.add_argument("--recordings", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "synthetic.snirf")
        for scalp_ratio, wander in ((3, 0), (3, 0.3), (5, 0.3)):
            found: dict[str, list[float]] = {name: [] for name in METHODS}
            for seed in range(options.first_seed, options.first_seed + options.recordings):
                truths = synthetic.write_recording(path, seed, 1800, scalp_ratio, wander).reshape(4, -1)
                signals = [layers for side in read_recording(path).sides.values() for layers in side.layers.values()]
                for truth, layers in zip(truths, signals, strict=True):
                    for name, method in METHODS.items():
                        found[name].append(np.corrcoef(method(layers), resample(truth, len(layers)))[0, 1])
            print(f"scalp {scalp_ratio} times the deep signal, its weight wandering by {wander:.0%}")
            for name, values in found.items():
                print(f"  {name:<26}r = {np.mean(values):.3f}, lowest {min(values):.3f} of {len(values)}")
        for minutes in (5, 30, 120):
            synthetic.write_recording(path, options.first_seed, minutes * 60)
            began_s = time.process_time()
            nirs.report([path], [], [], [], [], Path(folder, "report.html"))
            print(f"report on {minutes} minutes: {time.process_time() - began_s:.1f} s of CPU")


if __name__ == "__main__":
    main()
