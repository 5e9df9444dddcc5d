import subprocess
import sys

BOTH_WAYS = """
import sys
import numpy as np
from combocast.models.panel.trees.library import lightgbm

x = np.arange(100.0)[:, None]
settings = {"verbose": -1, "num_threads": 1}
def grown():
    return lightgbm().train(settings, lightgbm().Dataset(x, x[:, 0]), 5).predict(x)

lean = grown()
assert "sklearn" not in sys.modules
from lightgbm import LGBMRegressor
assert (LGBMRegressor(n_estimators=5, **settings).fit(x, x[:, 0]).predict(x) == lean).all()
assert (grown() == lean).all()
"""


def test_trees_grow_without_scikit_learn_and_its_estimators_still_work_afterwards():
    done = subprocess.run([sys.executable, "-c", BOTH_WAYS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
