"""The two engines behind one protocol."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec

from combocast.core.errors import UserError
from combocast.runtime.protocol import Frame, Runtime
from combocast.settings import Settings

__all__ = ["Frame", "Runtime", "open_runtime"]


@contextmanager
def open_runtime(settings: Settings) -> Iterator[Runtime]:
    # Imported late: a worker needs neither engine, and a laptop may have no pyspark.
    from combocast.runtime.migrating import in_todays_format

    if settings.engine == "local":
        from combocast.runtime.local import LocalRuntime

        with closing(LocalRuntime(settings.project_root, settings.num_cores)) as local:
            yield in_todays_format(local)
        return
    if not find_spec("pyspark"):
        raise UserError(
            "`engine: spark` needs pyspark. Install combocast with its `spark` extra "
            '(in a checkout, pip install ".[spark]"), or use `engine: local`.'
        )
    from combocast.runtime.small_tables import SmallTablesOnDriver
    from combocast.runtime.spark import CatalogRuntime, SparkRuntime
    from combocast.runtime.spark_session import spark_session

    kind = CatalogRuntime if settings.is_in_catalog else SparkRuntime
    with spark_session(settings.project_root, settings.num_cores, settings.delta_jars) as session:
        spark = kind(session, settings.spark_root, settings.num_cores)
        runtime: Runtime = SmallTablesOnDriver(spark) if spark.may_use_driver else spark
        with closing(runtime):
            yield in_todays_format(runtime)
