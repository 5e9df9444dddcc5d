"""The job definitions, as far as they can be checked without an account."""

import json
import shlex
from importlib.metadata import entry_points

import pytest
from databricks.sdk.service.jobs import JobSettings

from combocast.cli.main import _parser
from combocast.settings import load_settings
from support.bundle import jobs_of
from support.spark import REPOSITORY

JOBS = ["iterate", "update", "reconcile"]
TARGETS = pytest.mark.parametrize("target", ["dev", "prod", "serverless"])


def settings_from(job, arguments):
    parsed = _parser().parse_args([job, *arguments])
    return load_settings(REPOSITORY / "conf/databricks.yaml", parsed.set)


def as_the_sdk_reads(job):
    """It drops a key or a choice that it does not know."""
    return JobSettings.from_dict(job).as_dict()


@TARGETS
def test_the_sdk_knows_every_key_and_choice(target):
    jobs = jobs_of(target)
    assert list(jobs) == JOBS
    for job in jobs.values():
        assert as_the_sdk_reads(job) == job
        misspelt = job | {"max_concurent_runs": 1}
        assert as_the_sdk_reads(misspelt) != misspelt


@TARGETS
def test_each_job_retries_times_out_tells_of_failure_and_waits_its_turn(target):
    for name, job in jobs_of(target, catalog="c", schema="s").items():
        (task,) = job["tasks"]
        wheel = task["python_wheel_task"]
        assert entry_points(group=wheel["package_name"])[wheel["entry_point"]].attr == name
        assert task["max_retries"] and task["timeout_seconds"]
        assert job["email_notifications"]["on_failure"] == ["planning@example.com"]
        assert job["max_concurrent_runs"] == 1
        assert ("schedule" in job) == (name != "iterate")
        settings = settings_from(name, wheel["parameters"])
        assert settings.project_root == "c.s.revenue"
        assert settings.claim.wait_minutes > settings.claim.lapse_minutes


@TARGETS
def test_the_llms_key_comes_from_the_settings_secret_whatever_the_compute(target, tmp_path):
    text = (REPOSITORY / "conf/databricks.yaml").read_text().replace("# llm:", "llm:")
    (file := tmp_path / "settings.yaml").write_text(text)
    assert load_settings(file).llm.api_key_secret == "combocast/llm-key"
    assert "secrets/" not in str(jobs_of(target))


@TARGETS
def test_the_runs_and_their_reports_go_to_the_deployers_own_folder(target):
    for name, job in jobs_of(target, catalog="c", schema="s").items():
        settings = settings_from(name, job["tasks"][0]["python_wheel_task"]["parameters"])
        assert (
            settings.mlflow.experiment == "/Users/${workspace.current_user.userName}/combocast-c-s"
        )


def test_serverless_has_no_libraries():
    (task,) = jobs_of("serverless")["iterate"]["tasks"]
    assert "environment_key" in task and "libraries" not in task


@pytest.mark.parametrize("job", JOBS)
def test_a_synapse_trigger_leads_to_its_launcher(job):
    def item(kind, name):
        stored = json.loads((REPOSITORY / f"jobs/synapse/{kind}/{name}.json").read_text())
        assert stored["name"] == name
        return stored["properties"]

    (started,) = item("trigger", f"combocast_{job}")["pipelines"]
    (activity,) = item("pipeline", started["pipelineReference"]["referenceName"])["activities"]
    name = activity["typeProperties"]["sparkJob"]["referenceName"]
    submitted = item("sparkJobDefinition", name)["jobProperties"]
    assert submitted["file"].endswith(f"/{job}.py")
    assert settings_from(job, submitted["args"]).claim.wait_minutes


@pytest.mark.parametrize("job", JOBS)
def test_a_fabric_job_has_its_launcher_and_a_schedule(job):
    folder = REPOSITORY / f"jobs/fabric/combocast_{job}.SparkJobDefinition"
    definition = json.loads((folder / "SparkJobDefinitionV1.json").read_text())
    assert definition["executableFile"].endswith(f"/{job}.py")
    assert settings_from(job, shlex.split(definition["commandLineArguments"])).claim.wait_minutes
    (schedule,) = json.loads((folder / ".schedules").read_text())["schedules"]
    assert schedule["jobType"] == "sparkjob"
