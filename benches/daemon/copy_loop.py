"""copy_loop.rs in Python. It parses each message and writes a JSON record of the daemon's size."""

import json
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

PADDING = " " * 285


def copy(brokers: str, partitions: int) -> None:
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": "bench", "fetch.queue.backoff.ms": 10})
    consumer.assign([TopicPartition("in", number, OFFSET_BEGINNING) for number in range(partitions)])
    producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True})
    while True:
        for message in consumer.consume(1000, 0.1):
            row = json.loads(message.value() or b"{}")
            row["padding"] = PADDING
            producer.produce("out", json.dumps(row), message.key())
        while len(producer) > 50_000:
            producer.poll(0.01)
        producer.poll(0)


if __name__ == "__main__":
    copy(sys.argv[1], int(sys.argv[2]))
