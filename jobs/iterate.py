"""Run the iterate job on Spark: `spark-submit jobs/iterate.py SETTINGS [--set key=value]`."""

from combocast.cli import launch

if __name__ == "__main__":
    launch("iterate")
