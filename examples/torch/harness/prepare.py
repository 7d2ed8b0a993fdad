import os
from pathlib import Path

import numpy as np

ROWS = 2000
draws = np.random.default_rng(int(os.environ["LABWRIGHT_SEED"]))
inputs = draws.uniform(-1, 1, (2 * ROWS, int(os.environ["LABWRIGHT_CASE"])))
truth = np.sin(inputs @ draws.normal(0, 3, (inputs.shape[1], 4))).mean(axis=1)
noisy = truth[:ROWS] + draws.normal(0, 0.1, ROWS)
np.savez(Path(os.environ["LABWRIGHT_INPUT"], "data.npz"), x=inputs[:ROWS], y=noisy, test=inputs[ROWS:])
np.save(Path(os.environ["LABWRIGHT_PRIVATE"], "truth.npy"), truth[ROWS:])
