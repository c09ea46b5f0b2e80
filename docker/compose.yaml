# DATA is the folder that holds your files and gets the warehouse. The user MEDLEX_UID (1000) must be able to write to it.
#
#   export COMPOSE_FILE=docker/compose.yaml DATA=/srv/medlex
#   docker compose run --rm local demo                                         # local mode
#   docker compose run --rm submit /opt/medlex/jobs/embed.py corpus --out vectors   # a master and two workers
#   docker compose up --detach nightly                                         # the audit, every night
name: medlex

x-medlex: &medlex
  image: medlex
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      UID: ${MEDLEX_UID:-1000}
  init: true
  read_only: true
  cap_drop: [ALL]
  volumes:
    - ${DATA:-../medlex-data}:/data
    - home:/home/medlex # keeps the compiled kernels
    - /tmp # Spark's scratch space, on disk

services:
  local:
    <<: *medlex
    profiles: [local]
    network_mode: none

  master:
    <<: *medlex
    profiles: [cluster]
    networks: [spark]
    entrypoint: [spark-class, org.apache.spark.deploy.master.Master]
    command: [--host, master, --port, "7077"]
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/master/7077"]
      interval: 5s
      start_period: 30s

  worker:
    <<: *medlex
    profiles: [cluster]
    networks: [spark]
    entrypoint: [spark-class, org.apache.spark.deploy.worker.Worker]
    command: [--work-dir, /tmp/work, --cores, "${WORKER_CORES:-2}", --memory, 2g, "spark://master:7077"]
    depends_on:
      master: { condition: service_healthy }
    deploy:
      replicas: ${WORKERS:-2}

  submit:
    <<: *medlex
    profiles: [cluster]
    networks: [spark]
    # Executors call the driver back, and a container's address is the one name for it that is sure to work.
    entrypoint:
      - sh
      - -c
      - >-
        exec spark-submit --master spark://master:7077 --driver-memory 2g --executor-memory 2g
        --conf "spark.driver.host=$$(hostname -i)" "$$@"
      - spark-submit
    command: [--help]
    depends_on: [worker]

  nightly:
    <<: *medlex
    profiles: [nightly]
    network_mode: none
    restart: unless-stopped
    environment:
      AT: ${AT:-02:30} # UTC
      BANK: ${BANK:-bank.csv}
    entrypoint: [sh, -c]
    command:
      - |
        while due=$$(date -d "$$AT" +%s); do
          sleep $$(( (due - $$(date +%s) + 86399) % 86400 + 1 ))
          medlex audit "$$BANK" --name bank --out audit || echo "The audit ended with status $$?." >&2
        done

networks:
  spark:
    internal: true # Spark's ports take no password, so nothing outside reaches them

volumes:
  home:
