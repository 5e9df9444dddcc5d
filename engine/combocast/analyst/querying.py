"""A user's own SQL."""

import logging
import re
from typing import TextIO

from combocast.analyst.database import QueryError, sealed_database, select
from combocast.analyst.printing import PRINTERS
from combocast.analyst.sources import ALL_VERSIONS, ProjectTables, open_project
from combocast.core.errors import UserError
from combocast.settings import Settings


def print_query(settings: Settings, query: str, form: str, out: TextIO) -> None:
    project = open_project(settings)
    try:
        with sealed_database(project.sources.values()) as database:
            PRINTERS[form](select(database, query), out)
    except QueryError as error:
        tables = ", ".join(name for name in project.sources if "." not in name)
        raise UserError(
            f"{error}\nThe tables are {tables}. `DESCRIBE table` lists one's columns."
        ) from None
    if _may_expect_history(query.lower(), project):
        logging.getLogger("combocast").warning(
            "Plain table names show version %d alone. For every version, use %s.TABLE.",
            project.version,
            ALL_VERSIONS,
        )


def _may_expect_history(query: str, project: ProjectTables) -> bool:
    reads_history = re.search(rf"\b({ALL_VERSIONS}|runs|forecast_accuracy)\b", query)
    return "agent_version" in query and len(project.versions) > 1 and not reads_history
