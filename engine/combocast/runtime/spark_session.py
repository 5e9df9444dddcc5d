"""Borrow the platform's Spark session, or start one that has Delta and keeps quiet.

Starting a session is the only step that touches the JVM. A job itself keeps to Spark Connect's API.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from combocast.core.errors import UserError

_PLATFORM_VARIABLES = {"DATABRICKS_RUNTIME_VERSION", "SPARK_REMOTE"}
_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
_CATALOG = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
# A job's time in Java goes on planning many small queries, each of which runs once. The optimising
# compiler would take half of that CPU and never repay it. And looking for a table that is absent
# raises, which takes a tenth of a second if the whole stack has to come over to Python.
_JAVA_OPTIONS = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:MaxJavaStackTraceDepth=40"
)


@contextmanager
def spark_session(
    root: str, cores: int | None = None, delta_jars: str | None = None
) -> Iterator[SparkSession]:
    if borrowed := _existing_session():
        yield borrowed
        return
    jvm = _jvm()
    _check_java_can_spell(jvm, root)
    with ExitStack() as stack:
        options = _local_options(jvm, cores)
        if options and not jvm.System.getProperty("spark.log.level"):
            stack.enter_context(_silenced(jvm))
            options["spark.log.level"] = "OFF"
        options |= _delta_options(jvm, delta_jars)
        yield stack.enter_context(SparkSession.Builder().config(map=options).getOrCreate())


def _existing_session() -> SparkSession | None:
    with suppress(PySparkRuntimeError):
        return SparkSession.active()
    return SparkSession.Builder().getOrCreate() if _PLATFORM_VARIABLES & set(os.environ) else None


def _jvm() -> Any:
    """The JVM that spark-submit started, or else a new one."""
    from pyspark import SparkContext  # a Connect-only client has neither of these
    from pyspark.java_gateway import launch_gateway

    if SparkContext._gateway is None:
        os.environ.setdefault("SPARK_SUBMIT_OPTS", _JAVA_OPTIONS)
        with TemporaryFile("w+", errors="replace") as log:
            try:
                gateway = launch_gateway(popen_kwargs={"stderr": log})  # type: ignore[no-untyped-call]
            except PySparkRuntimeError:
                log.seek(0)
                raise UserError(
                    f"Spark could not start Java: {log.read().strip()}\n"
                    "Install Java 17 and set JAVA_HOME, or use `engine: local`, which needs none."
                ) from None
        SparkContext._ensure_initialized(gateway=gateway)
    return SparkContext._jvm


def _check_java_can_spell(jvm: Any, root: str) -> None:
    """Under the C locale, as in cron or a container, Java would put `?` for an accented letter."""
    only_ascii = jvm.System.getProperty("sun.jnu.encoding") == "ANSI_X3.4-1968"
    if only_ascii and "://" not in root and not root.isascii():
        raise UserError(f"Java cannot name the folder {root} in this locale. Set LC_ALL=C.UTF-8.")


def _local_options(jvm: Any, cores: int | None) -> dict[str, Any]:
    """Defaults for Spark on one machine, where its own suit a cluster. The user's options win."""
    master = jvm.System.getProperty("spark.master", "local[*]")
    if master != "local" and not master.startswith("local["):
        return {}
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    defaults = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": str(cores or os.cpu_count()),
        "spark.databricks.delta.snapshotPartitions": "1",
        # Each of these would cost more to plan than it saves on one machine.
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.constraintPropagation.enabled": "false",
        "spark.databricks.delta.stats.skipping": "false",
        "spark.sql.ui.explainMode": "simple",
        "spark.sql.codegen.cache.maxEntries": "2000",
        # Or VACUUM lists even a small table in 10,000 tasks.
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(cores or os.cpu_count()),
    }
    options = {name: jvm.System.getProperty(name, value) for name, value in defaults.items()}
    limited = cores and master == "local[*]"
    return {**options, "spark.master": f"local[{cores}]" if limited else master}


@contextmanager
def _silenced(jvm: Any) -> Iterator[None]:
    """Stop Spark's log, Ivy's and the workers'. Failures still arrive as exceptions."""
    screen, nowhere = jvm.System.err, jvm.java.io.PrintStream(os.devnull)
    jvm.System.setErr(nowhere)
    submitter = getattr(getattr(jvm.org.apache.spark.deploy, "SparkSubmit$"), "MODULE$")
    getattr(submitter, "printStream_$eq")(nowhere)
    submitter.log()  # Spark sets logging up on first use, which would undo the level
    log4j = jvm.org.apache.logging.log4j
    log4j.core.config.Configurator.setRootLevel(log4j.Level.OFF)
    try:
        yield
    finally:
        jvm.System.setErr(screen)


def _delta_options(jvm: Any, folder: str | None) -> dict[str, str]:
    """Load Delta into the running JVM, as `--packages` would have, and give its options."""
    loader = jvm.Thread.currentThread().getContextClassLoader()
    jars = []
    if not loader.getResource(_EXTENSION.replace(".", "/") + ".class"):
        jars = [jar.as_uri() for jar in (_jars_in(folder) if folder else _download(jvm))]
    for jar in jars:
        loader.addURL(jvm.java.net.URL(jar))
    catalog = "spark.sql.catalog.spark_catalog"
    return {
        "spark.jars": _extended(jvm, "spark.jars", jars),
        "spark.sql.extensions": _extended(jvm, "spark.sql.extensions", [_EXTENSION]),
        catalog: jvm.System.getProperty(catalog, _CATALOG),
    }


def _extended(jvm: Any, option: str, values: list[str]) -> str:
    given = jvm.System.getProperty(option, "").split(",")
    return ",".join(dict.fromkeys(filter(None, [*given, *values])))


def _jars_in(folder: str) -> list[Path]:
    if not any(Path(folder).glob("*delta-spark*.jar")):
        raise UserError(
            f"delta_jars names {folder}, which holds no delta-spark jar. "
            "Fill it with Maven as docs/platforms.md shows, or remove the setting."
        )
    return sorted(Path(folder).resolve().glob("*.jar"))


def _download(jvm: Any) -> list[Path]:
    """Through Spark's own resolver, which keeps a cache and honours `spark.jars.ivySettings`."""
    from py4j.protocol import Py4JJavaError  # type: ignore[import-untyped]

    package = _package()
    resolver = jvm.org.apache.spark.util.DependencyUtils
    try:
        jars = resolver.resolveMavenDependencies(jvm.java.net.URI(f"ivy://{package}"))
    except Py4JJavaError as error:
        raise UserError(
            f"Spark could not download {package}: {error.java_exception.getMessage()}\n"
            "On a closed network, "
            "set delta_jars to a folder of Delta's jars (see docs/platforms.md)."
        ) from None
    return [Path(jar) for jar in jars.mkString("\n").splitlines()]


def _package() -> str:
    """The Maven coordinates that go with the installed pyspark and delta-spark."""
    try:
        from delta import configure_spark_with_delta_pip
    except ImportError:
        raise UserError(
            "This Spark has no Delta. Install combocast's `spark` extra, "
            "or set delta_jars to a folder of Delta's jars (see docs/platforms.md)."
        ) from None
    builder = configure_spark_with_delta_pip(SparkSession.Builder())
    return str(builder._options["spark.jars.packages"])
