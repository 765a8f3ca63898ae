"""With pika: Python's NaN is read, and a queue keeps the bodies that are not JSON."""

import json
import os

import pika

connection = pika.BlockingConnection(pika.URLParameters(os.environ.get("AMQP_URL", "amqp://localhost")))
channel = connection.channel()
channel.confirm_delivery()
channel.exchange_declare("samples", "json", durable=True)

bindings = {
    "lab": {"x-json-filters": json.dumps({"site": "lab"})},
    "faults": {"x-json-faults": True},
}
for queue, arguments in bindings.items():
    channel.queue_declare(queue, exclusive=True)
    channel.queue_bind(queue, "samples", arguments=arguments)

for body in [json.dumps({"site": "lab", "value": float("nan")}), json.dumps({"site": "field"}), str({"site": "lab"})]:
    channel.basic_publish("samples", "", body)

for queue in bindings:
    print(f"{queue}: {channel.basic_get(queue, auto_ack=True)[2].decode()}")
connection.close()
