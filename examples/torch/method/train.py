import os
from pathlib import Path

import numpy as np
import torch
from torch import nn

WIDTH, STEPS, RATE = 64, 300, 0.01

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # cuBLAS repeats its results only with this.
torch.use_deterministic_algorithms(True)
torch.manual_seed(int(os.environ["LABWRIGHT_SEED"]))
device = "cuda" if torch.cuda.is_available() else "cpu"
print(f"Training on {device}.")

data = np.load(Path(os.environ["LABWRIGHT_INPUT"], "data.npz"))
x, y, test = (torch.tensor(data[name], dtype=torch.float32, device=device) for name in ("x", "y", "test"))
layers = nn.Linear(x.shape[1], WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 1)
network = nn.Sequential(*layers).to(device)
optimiser = torch.optim.Adam(network.parameters(), RATE)
for _ in range(STEPS):
    optimiser.zero_grad()
    nn.functional.mse_loss(network(x).squeeze(1), y).backward()
    optimiser.step()
np.save(Path(os.environ["LABWRIGHT_OUTPUT"], "predicted.npy"), network(test).detach().cpu().numpy())
