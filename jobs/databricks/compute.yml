# What each target's jobs run on. The bundle merges these into jobs.yml by task_key.
targets:
  # Classic compute, since the workers themselves call the LLM.
  dev:
    resources: &classic
      jobs:
        iterate: &on_a_cluster
          job_clusters:
            - job_cluster_key: cluster
              new_cluster:
                spark_version: 17.3.x-scala2.13
                node_type_id: ${var.node_type}
                num_workers: ${var.workers}
                data_security_mode: SINGLE_USER
                spark_conf:
                  spark.speculation: "false" # a second copy of a task would pay for its chats again
                spark_env_vars:
                  OPENAI_API_KEY: "{{secrets/${var.secret_scope}/${var.secret_key}}}"
          tasks:
            - task_key: run
              job_cluster_key: cluster
              libraries:
                - whl: ../../dist/*.whl
        update: *on_a_cluster
        reconcile: *on_a_cluster
  prod:
    resources: *classic

  # For the rule planner: serverless workers have no internet.
  serverless:
    resources:
      jobs:
        iterate: &without_a_cluster
          environments:
            - environment_key: wheel
              spec:
                environment_version: "4"
                dependencies:
                  - ../../dist/*.whl
          tasks:
            - task_key: run
              environment_key: wheel
        update: *without_a_cluster
        reconcile: *without_a_cluster
