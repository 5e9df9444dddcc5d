# What each target's jobs run on. The bundle merges these into jobs.yml by task_key.
targets:
  # Classic compute, since the workers themselves call the LLM.
  dev:
    resources:
      jobs:
        iterate:
          job_clusters:
            - job_cluster_key: cluster
              new_cluster: ${var.cluster}
          tasks:
            - task_key: run
              job_cluster_key: cluster
              libraries:
                - whl: ../../dist/*.whl
        update:
          job_clusters:
            - job_cluster_key: cluster
              new_cluster: ${var.cluster}
          tasks:
            - task_key: run
              job_cluster_key: cluster
              libraries:
                - whl: ../../dist/*.whl
        reconcile:
          job_clusters:
            - job_cluster_key: cluster
              new_cluster: ${var.cluster}
          tasks:
            - task_key: run
              job_cluster_key: cluster
              libraries:
                - whl: ../../dist/*.whl

  prod:
    resources:
      jobs:
        iterate:
          job_clusters:
            - job_cluster_key: cluster
              new_cluster: ${var.cluster}
          tasks:
            - task_key: run
              job_cluster_key: cluster
              libraries:
                - whl: ../../dist/*.whl
        update:
          job_clusters:
            - job_cluster_key: cluster
              new_cluster: ${var.cluster}
          tasks:
            - task_key: run
              job_cluster_key: cluster
              libraries:
                - whl: ../../dist/*.whl
        reconcile:
          job_clusters:
            - job_cluster_key: cluster
              new_cluster: ${var.cluster}
          tasks:
            - task_key: run
              job_cluster_key: cluster
              libraries:
                - whl: ../../dist/*.whl

  # Serverless workers have no internet, so the driver holds any chats.
  serverless:
    resources:
      jobs:
        iterate:
          environments:
            - environment_key: wheel
              spec:
                environment_version: "4"
                dependencies:
                  - ../../dist/*.whl
          tasks:
            - task_key: run
              environment_key: wheel
        update:
          environments:
            - environment_key: wheel
              spec:
                environment_version: "4"
                dependencies:
                  - ../../dist/*.whl
          tasks:
            - task_key: run
              environment_key: wheel
        reconcile:
          environments:
            - environment_key: wheel
              spec:
                environment_version: "4"
                dependencies:
                  - ../../dist/*.whl
          tasks:
            - task_key: run
              environment_key: wheel
