# databricks bundle deploy --var notify=you@example.com. See docs/platforms.md.
bundle:
  name: combocast

include:
  - jobs/databricks/*.yml

artifacts:
  combocast:
    type: whl
    path: .
    build: python3 -m pip wheel . --no-deps --wheel-dir dist
    dynamic_version: true # or a redeploy would keep the installed wheel of the same version

variables:
  catalog:
    description: The catalog of the result tables
    default: main
  schema:
    description: Their schema, which must exist
    default: forecasts
  settings:
    description: The settings file, as the job sees it
    default: ${workspace.file_path}/conf/databricks.yaml
  experiment:
    description: The MLflow experiment. Its runs hold the report, and everybody can open /Shared
    default: /Users/${workspace.current_user.userName}/combocast-${var.catalog}-${var.schema}
  notify:
    description: The email address that hears of failures
  node_type:
    description: The machines of a job's cluster
    default: Standard_D8ds_v5
  workers:
    description: How many of them
    default: 2
  cluster:
    description: The cluster that each job starts
    type: complex
    default:
      spark_version: 17.3.x-scala2.13
      node_type_id: ${var.node_type}
      num_workers: ${var.workers}
      data_security_mode: SINGLE_USER
      spark_conf:
        spark.speculation: "false" # a second copy of a task would pay for its chats again
  update_cron:
    description: When the update runs, in Quartz syntax and UTC
    default: 0 0 5 3 * ?
  reconcile_cron:
    description: When planners' overrides are applied
    default: 0 0 19 ? * MON-FRI

targets:
  # Development mode pauses the schedules, and puts your name before the jobs'.
  dev:
    mode: development
    default: true
    variables:
      schema: forecasts_dev
  prod:
    mode: production
    workspace:
      root_path: /Workspace/Users/${workspace.current_user.userName}/.bundle/${bundle.name}/prod
  serverless:
    mode: production
    workspace:
      root_path: /Workspace/Users/${workspace.current_user.userName}/.bundle/${bundle.name}/serverless
