"""Trains the digit classifier, and saves it with the held-out images and PyTorch's outputs.

The images are the UCI "Optical Recognition of Handwritten Digits" set, by E. Alpaydin and
C. Kaynak (CC BY 4.0), as scikit-learn ships it.
"""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

HERE = Path(__file__).parent


def main() -> None:
    torch.manual_seed(0)
    images, labels = load_digits(return_X_y=True)
    train_x, test_x, train_y, test_y = train_test_split(
        images, labels, test_size=0.2, stratify=labels, random_state=0
    )
    x, y = torch.tensor(train_x / 16, dtype=torch.float32), torch.tensor(train_y)

    model = nn.Sequential(
        nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, 10)
    )
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3, weight_decay=0.1)
    for _ in range(100):
        for batch in torch.randperm(len(x)).split(64):
            noisy = x[batch] + 0.1 * torch.randn_like(x[batch])
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(noisy), y[batch]).backward()
            optimizer.step()

    with torch.no_grad():
        outputs = model(torch.tensor(test_x / 16, dtype=torch.float32)).softmax(1).numpy()
    print(f"held-out accuracy: {(outputs.argmax(1) == test_y).mean():.1%}")
    save_file(model.state_dict(), HERE / "digits.safetensors")
    np.savetxt(HERE / "held_out.csv", np.column_stack([test_y, test_x]), "%d", ",")
    np.savetxt(HERE / "pytorch_outputs.csv", outputs, "%.7g", ",")


if __name__ == "__main__":
    main()
