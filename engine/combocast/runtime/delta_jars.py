"""Bring Delta into a JVM that is already running, as `spark-submit --packages` would have."""

from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from combocast.core.errors import UserError

_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
_CATALOG = "org.apache.spark.sql.delta.catalog.DeltaCatalog"


def delta_options(jvm: Any, folder: str | None) -> dict[str, str]:
    """Load Delta's jars unless they are there, and give the options that a session then needs."""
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
            "Fill it with Maven as docs/spark.md shows, or remove the setting."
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
            "On a closed network, set delta_jars to a folder of Delta's jars (see docs/spark.md)."
        ) from None
    return [Path(jar) for jar in jars.mkString("\n").splitlines()]


def _package() -> str:
    """The Maven coordinates that go with the installed pyspark and delta-spark."""
    try:
        from delta import configure_spark_with_delta_pip
    except ImportError:
        raise UserError(
            "This Spark has no Delta. Install combocast's `spark` extra, "
            "or set delta_jars to a folder of Delta's jars (see docs/spark.md)."
        ) from None
    builder = configure_spark_with_delta_pip(SparkSession.Builder())
    return str(builder._options["spark.jars.packages"])
