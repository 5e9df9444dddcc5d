# No two of these overlap: each queues behind its own earlier run, and waits for the project's claim.
# They are spelled out, since the Databricks CLI takes only some of YAML's ways to repeat a block.
resources:
  jobs:
    iterate:
      name: combocast iterate
      max_concurrent_runs: 1
      queue:
        enabled: true
      email_notifications:
        on_failure:
          - ${var.notify}
      tasks:
        - task_key: run
          timeout_seconds: 43200
          # A retry resumes after the last finished wave.
          max_retries: 2
          min_retry_interval_millis: 300000
          retry_on_timeout: true
          python_wheel_task:
            package_name: combocast
            entry_point: iterate
            parameters:
              - ${var.settings}
              - --set=path=${var.catalog}.${var.schema}
              - --set=claim.wait_minutes=120
              - --set=mlflow.uri=databricks
              - --set=mlflow.experiment=${var.experiment}

    update:
      name: combocast update
      schedule:
        quartz_cron_expression: ${var.update_cron}
        timezone_id: UTC
      max_concurrent_runs: 1
      queue:
        enabled: true
      email_notifications:
        on_failure:
          - ${var.notify}
      tasks:
        - task_key: run
          timeout_seconds: 43200
          max_retries: 2
          min_retry_interval_millis: 300000
          retry_on_timeout: true
          python_wheel_task:
            package_name: combocast
            entry_point: update
            parameters:
              - ${var.settings}
              - --set=path=${var.catalog}.${var.schema}
              - --set=claim.wait_minutes=120
              - --set=mlflow.uri=databricks
              - --set=mlflow.experiment=${var.experiment}

    reconcile:
      name: combocast reconcile
      schedule:
        quartz_cron_expression: ${var.reconcile_cron}
        timezone_id: UTC
      max_concurrent_runs: 1
      queue:
        enabled: true
      email_notifications:
        on_failure:
          - ${var.notify}
      tasks:
        - task_key: run
          timeout_seconds: 43200
          max_retries: 2
          min_retry_interval_millis: 300000
          retry_on_timeout: true
          python_wheel_task:
            package_name: combocast
            entry_point: reconcile
            parameters:
              - ${var.settings}
              - --set=path=${var.catalog}.${var.schema}
              - --set=claim.wait_minutes=120
              - --set=mlflow.uri=databricks
              - --set=mlflow.experiment=${var.experiment}
