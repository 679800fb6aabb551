"""AMQP 0-9-1 sessions through py-amqp, the library under Celery and OpenStack."""
import contextlib
import socket
import time

import amqp
from play import TLS, play, port


def session(host, s):
    connection = amqp.Connection(
        (f"[{host}]" if ":" in host else host) + f":{port(5672)}", s["User"], s["Password"],
        ssl=bool(TLS) and {"cert_reqs": TLS.verify_mode},
        virtual_host=s["VHost"], heartbeat=s["Heartbeat"], confirm_publish=s["Confirm"],
        client_properties={"connection_name": s["Name"]} if s["Name"] else None)
    connection.connect()
    channel = connection.channel()

    def wait(seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            connection.heartbeat_tick()
            with contextlib.suppress(socket.timeout):
                connection.drain_events(0.05)

    def acknowledge(message):
        if not s["AutoAck"]:
            channel.basic_ack(message.delivery_tag)

    if s["Declare"]:
        channel.exchange_declare(s["Exchange"], "topic", auto_delete=False)
    if s["Queue"]:
        channel.queue_declare(s["Queue"], exclusive=True)
        channel.queue_bind(s["Queue"], s["Exchange"], s["RoutingKey"])
    if s["Consume"]:
        if s["Prefetch"]:
            channel.basic_qos(0, s["Prefetch"], False)
        channel.basic_consume(s["Queue"], no_ack=s["AutoAck"], callback=acknowledge)
    for m in s["Publish"] or []:
        message = amqp.Message(
            m["Body"], content_type=m["ContentType"] or None, correlation_id=m["CorrelationID"] or None,
            delivery_mode=2 if m["Persistent"] else 1, application_headers=m["Headers"], priority=0)
        channel.basic_publish(message, s["Exchange"], s["RoutingKey"])
        wait(m["Pause"])
    for _ in range(s["Polls"]):
        channel.basic_get(s["Queue"], no_ack=True)
        wait(0.2)
    wait(s["Linger"])
    if not s["Vanish"]:
        connection.close()


play(session)
