"""Real Spark for tests: in this process, or through spark-submit."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
# A test is over before the JVM's optimising compiler, which takes half the CPU, pays for itself.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m -Xmn400m"
# Nor does work that Spark does to be quick on many rows. One launcher's test leaves it all on.
_FOR_FEW_ROWS = {
    "sql.adaptive.enabled": "false",
    "sql.codegen.wholeStage": "false",
    "sql.codegen.factoryMode": "NO_CODEGEN",
    "sql.codegen.cache.maxEntries": 5000,
    "sql.constraintPropagation.enabled": "false",
    "sql.ui.explainMode": "simple",
    "databricks.delta.stats.skipping": "false",
    "databricks.delta.writeChecksumFile.enabled": "false",
}
QUICK_SPARK = " ".join([QUICK_JVM, *(f"-Dspark.{key}={one}" for key, one in _FOR_FEW_ROWS.items())])
# Tests have small tables, which the driver would query itself. This makes Spark take every query,
# as it does in a large job.
BROADCAST_LIMIT = "spark.sql.autoBroadcastJoinThreshold"
AS_IF_LARGE = f"{QUICK_SPARK} -D{BROADCAST_LIMIT}=-1"


def require(present, reason):
    """Skip for want of a tool, except in CI, where a skip would hide a broken set-up."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def require_spark():
    require(find_spec("pyspark"), "Spark tests need the `spark` extra")
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=home and f"{home}/bin")
    # macOS has a `java` that only says that there is none.
    works = java and subprocess.run([java, "-version"], capture_output=True).returncode == 0
    require(works, "Spark tests need Java 17")


def activated(programs=None):
    """The variables of a shell in which a virtual environment, by default this one, is active."""
    programs = programs or Path(sys.executable).parent
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PYSPARK_")}
    return {**kept, "PATH": os.pathsep.join([str(programs), os.environ["PATH"]])}


def spark_submit(job, settings, *arguments, environment=None, options=None):
    """As typed at the top of the repository."""
    require_spark()
    confs = [f"--conf=spark.{name}={value}" for name, value in (options or {}).items()]
    return subprocess.run(
        ["spark-submit", *confs, f"jobs/{job}.py", str(settings), *arguments],
        cwd=REPOSITORY,
        env=activated(environment),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=1200,
    )
