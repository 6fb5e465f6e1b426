"""segment.c in Python: splits a short signal into quiet and loud stretches of three or more."""

import sys

import numpy as np
import segue

segue.set_default_context(sys.argv[1] if len(sys.argv) > 1 else "auto")
signal = np.array([0.1, 0, 0.9, 0.1, 0, 1, 0.9, 0.2, 1, 0.1, 0, 0.1])
model = segue.SemiCRF(
    emission=-(np.subtract.outer(signal, [0, 1]) ** 2),
    duration=[[-np.inf, -np.inf], [-np.inf, -np.inf], [0.0, 0.0]],
    transition=[[-np.inf, -0.5], [-0.5, -np.inf]],
    tail=[0, 0],  # lengths beyond three cost nothing more
)
for _, begin, end, label in model.decode().segments:
    print(f"[{begin}, {end}) {'loud' if label else 'quiet'}")
