"""A user's model counts as changed when anything that it uses has changed, and only then."""

import json
import os
import subprocess
import sys

import pytest

PRELUDE = """
import abc, collections, dataclasses, enum, functools, typing
import numpy as np, pandas as pd, pydantic
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor
def capturing(value):
    return lambda y, horizon, season: value
"""
# Each defines `model`, and holds the number N.
MODELS = {
    "tuple": "model = capturing((1, N))",
    "long array": "x = np.zeros(5000); x[2500] = N; model = capturing(x)",
    "last digits": "model = capturing([np.array([1 + N * 1e-12])])",
    "frame": "model = capturing(pd.DataFrame({'a': [0] * 99 + [N] + [0] * 99, 'b': 'x'}))",
    "set": "model = capturing({'a', 'b', 'c', 'd', frozenset({'e', 'f', 'g', N})})",
    "text like an address": "model = capturing('x at 0xN')",
    "global": "RATES = (N,)\nmodel = lambda y, horizon, season: RATES",
    "global in a nested function": "R = N\nmodel = lambda y, horizon, season: (lambda: R)()",
    "default": "def model(y, horizon, season, rates=(np.arange(5000) == 9) * N): return rates",
    "keyword default": "def model(y, horizon, season, *, rate=N): return rate",
    "set in the code": "model = lambda y, horizon, season: y.name in {'a', 'b', 'c', 'N'}",
    "partial": "def f(y, horizon, season, rate): return rate\nmodel = functools.partial(f, rate=N)",
    "function of a partial": "model = functools.partial(lambda y, horizon, season: N)",
    "helper": "def helper(): return N\nmodel = lambda y, horizon, season: helper()",
    "cached helper": (
        "@functools.cache\ndef helper(): return N\nmodel = lambda y, horizon, season: helper()"
    ),
    "recursion": (
        "def even(n): return odd(n - N), STEPS\ndef odd(n): return even(n)\n"
        "STEPS = {even, odd}\nmodel = capturing(even)"
    ),
    "own module": "import our_rates_N as rates\nmodel = lambda y, horizon, season: rates.RATE",
    "method": (
        "T = typing.TypeVar('T')\nclass Base(abc.ABC, typing.Generic[T]):\n"
        "    @property\n    def rate(self): return N\n"
        "class Plan(Base[int]):\n    def __call__(self, y, horizon, season): return self.rate\n"
        "model = Plan()"
    ),
    "bound method": (
        "@dataclasses.dataclass(slots=True)\nclass Plan:\n    rate: int\n"
        "    def run(self, y, horizon, season): return self.rate\nmodel = Plan(N).run"
    ),
    "enum": "class Rate(enum.Enum):\n    LOW = N\nmodel = capturing(Rate)",
    "record": "class Plan(pydantic.BaseModel):\n    rate: int = N\nmodel = capturing(Plan)",
    "fitted tree": "model = capturing(DecisionTreeRegressor().fit([[0], [1]], [0, N]))",
    "sktime": "from sktime.forecasting import trend\nmodel = trend.TrendForecaster(Ridge(N))",
    "pipeline": "model = make_pipeline(FunctionTransformer(lambda x: x * N), Ridge())",
}
PROGRAM = """
import json, sys
from combocast.models.own import own_model
digests = {}
for name, sources in json.load(sys.stdin).items():
    for source in sources:
        exec(compile(source, sys.path[0] + "/job.py", "exec"))
        digests.setdefault(name, []).append(own_model("mine", model).definition)
print(json.dumps(digests))
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The digests with N as 1, 1 and 2, in two processes with other folders, lines and hashes."""

    def run(seed, folder):
        for number in "12":
            (folder / f"our_rates_{number}.py").write_text(f"RATE = {number}")
        (folder / "job.py").write_text(PROGRAM)
        sources = {
            name: ["\n" * seed + PRELUDE + source.replace("N", number) for number in "112"]
            for name, source in MODELS.items()
        }
        printed = subprocess.check_output(
            [sys.executable, folder / "job.py"],
            input=json.dumps(sources),
            env={**os.environ, "PYTHONHASHSEED": str(seed)},
            text=True,
        )
        return json.loads(printed)

    return [run(seed, tmp_path_factory.mktemp("job")) for seed in (1, 2)]


@pytest.mark.parametrize("name", MODELS)
def test_a_change_anywhere_is_noticed_and_nothing_else_is(runs, name):
    first, again, changed = runs[0][name]
    assert first == again != changed
    assert runs[1][name] == runs[0][name]
