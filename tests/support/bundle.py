"""The bundle's jobs as a target resolves them."""

import re
from functools import reduce

import yaml

from support.spark import REPOSITORY

_VARIABLE = re.compile(r"\$\{var\.(\w+)\}")


def bundle_files():
    root = REPOSITORY / "databricks.yml"
    patterns = yaml.safe_load(root.read_text())["include"]
    return [root, *sorted(one for pattern in patterns for one in REPOSITORY.glob(pattern))]


def whole_bundle():
    return reduce(_merged, (yaml.safe_load(file.read_text()) for file in bundle_files()))


def jobs_of(target, **given):
    bundle = whole_bundle()
    chosen = bundle["targets"][target]
    values = {name: one.get("default") for name, one in bundle["variables"].items()}
    values |= {"notify": "planning@example.com", **chosen.get("variables", {}), **given}
    return _filled(_merged(bundle["resources"], chosen["resources"])["jobs"], values)


def _merged(base, more):
    if isinstance(base, dict):
        return base | {key: _merged(base.get(key), value) for key, value in more.items()}
    if isinstance(base, list):
        by_key = [{task["task_key"]: task for task in tasks} for tasks in (base, more)]
        return list(_merged(*by_key).values())
    return more


def _filled(value, values):
    if isinstance(value, dict):
        return {key: _filled(one, values) for key, one in value.items()}
    if isinstance(value, list):
        return [_filled(one, values) for one in value]
    if not isinstance(value, str):
        return value
    if whole := _VARIABLE.fullmatch(value):
        return _filled(values[whole[1]], values)
    return _VARIABLE.sub(lambda found: str(_filled(values[found[1]], values)), value)
