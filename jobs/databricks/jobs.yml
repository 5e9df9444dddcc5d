# No two of these overlap: each queues behind its own earlier run, and waits for the project's claim.
resources:
  jobs:
    iterate:
      <<: &job
        max_concurrent_runs: 1
        queue: {enabled: true}
        email_notifications:
          on_failure: ["${var.notify}"]
      name: combocast iterate
      tasks:
        - <<: &task
            task_key: run
            timeout_seconds: 43200
            # A retry resumes after the last finished wave.
            max_retries: 2
            min_retry_interval_millis: 300000
            retry_on_timeout: true
          python_wheel_task:
            <<: &wheel
              package_name: combocast
              parameters:
                - ${var.settings}
                - --set=path=${var.catalog}.${var.schema}
                - --set=claim.wait_minutes=120
                - --set=mlflow.uri=databricks
                - --set=mlflow.experiment=/Shared/combocast-${var.catalog}-${var.schema}
            entry_point: iterate

    update:
      <<: *job
      name: combocast update
      schedule:
        quartz_cron_expression: ${var.update_cron}
        timezone_id: UTC
      tasks:
        - <<: *task
          python_wheel_task: {<<: *wheel, entry_point: update}

    reconcile:
      <<: *job
      name: combocast reconcile
      schedule:
        quartz_cron_expression: ${var.reconcile_cron}
        timezone_id: UTC
      tasks:
        - <<: *task
          python_wheel_task: {<<: *wheel, entry_point: reconcile}
