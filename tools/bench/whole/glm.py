"""A Poisson regression on many covariates."""

import sys

import numpy as np
import statsmodels.api as sm

scale, random = float(sys.argv[1]), np.random.default_rng(1)
x = sm.add_constant(random.standard_normal((int(30000 * scale), int(400 * scale))))
fit = sm.GLM(random.poisson(np.exp(0.2 * x[:, :5].sum(1))), x, sm.families.Poisson()).fit()
print(f"{fit.deviance:.9g} {fit.bse.mean():.7g}")
