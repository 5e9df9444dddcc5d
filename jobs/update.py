"""Run the update job on Spark: `spark-submit jobs/update.py SETTINGS [--set key=value]`."""

from combocast.cli import launch

if __name__ == "__main__":
    launch("update")
