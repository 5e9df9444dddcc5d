"""Time three scenarios beside the search that they reuse: `python -m benchmarks.scenarios DATA`."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import combocast
from benchmarks import panels
from benchmarks.events import ALONE

SCENARIOS = {
    "cheaper": {"regressors": {"price": "-10%"}},
    "dearer": {"regressors": {"price": "+5%"}},
    "rivals cut": {"regressors": {"rival_price": "-10%"}},
}


def main(data: Path) -> None:
    (contest,) = panels.load("orange_juice", data, windows=1)
    with TemporaryDirectory(prefix="combocast-benchmark-") as folder:
        project = combocast.set_project_info(
            "benchmark", folder, list(contest.keys), "value", contest.date_type
        )
        agent = combocast.set_agent_info(
            project, None, contest.table, contest.horizon, **contest.settings | ALONE
        )
        started = time.process_time()
        combocast.iterate_forecast(agent)
        searched = time.process_time()
        print(combocast.run_scenarios(agent, SCENARIOS))
        search, scenarios = searched - started, time.process_time() - searched
    print(f"CPU seconds: search {search:.1f}, scenarios {scenarios:.1f} ({scenarios / search:.2f})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
