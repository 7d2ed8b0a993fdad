import json
import os
from pathlib import Path

import numpy as np

truth = np.load(Path(os.environ["LABWRIGHT_PRIVATE"], "truth.npy"))
predicted = np.load(Path(os.environ["LABWRIGHT_OUTPUT"], "predicted.npy")).reshape(truth.shape)
print(json.dumps({"mse": float(np.mean((predicted - truth) ** 2))}))
