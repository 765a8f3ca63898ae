# Three nodes with the json exchange, for the RabbitMQ Cluster Operator.
apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
metadata:
  name: rabbitmq
spec:
  replicas: 3
  # Built from this project's Dockerfile. Push it to your registry, and name it here.
  image: rabbitmq-json:0.2.0
  rabbitmq:
    additionalPlugins:
      - rabbitmq_json_exchange
  override:
    statefulSet:
      spec:
        template:
          spec:
            containers:
              - name: rabbitmq
                # In place of the operator's check of the AMQP port, which passes without the plugin.
                readinessProbe:
                  exec:
                    command:
                      - rabbitmqctl
                      - eval
                      - 'true = rabbit:is_serving(), {ok, _} = rabbit_registry:lookup_module(exchange, json), ok.'
                  initialDelaySeconds: 10
                  periodSeconds: 30
                  timeoutSeconds: 20
