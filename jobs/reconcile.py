"""Run the reconcile job on Spark: `spark-submit jobs/reconcile.py SETTINGS [--set key=value]`."""

from combocast.cli import launch

if __name__ == "__main__":
    launch("reconcile")
