"""Tells ten classes apart, on data shaped like handwritten digits."""

import sys

import numpy as np
from sklearn.linear_model import LogisticRegression

scale, random = float(sys.argv[1]), np.random.default_rng(1)
x = random.random((int(60000 * scale), 784))
labels = (x[:, :10] + 0.3 * random.standard_normal((len(x), 10))).argmax(1)
model = LogisticRegression(max_iter=100).fit(x, labels)
print(f"{model.score(x, labels):.2f}")
