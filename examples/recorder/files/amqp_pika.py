"""AMQP 0-9-1 sessions through Pika."""
import pika
from play import TLS, play, port


def session(host, s):
    connection = pika.BlockingConnection(pika.ConnectionParameters(
        host, port(5672), ssl_options=TLS and pika.SSLOptions(TLS), virtual_host=s["VHost"], heartbeat=s["Heartbeat"],
        credentials=pika.PlainCredentials(s["User"], s["Password"]),
        client_properties={"connection_name": s["Name"]} if s["Name"] else None))
    channel = connection.channel()

    def acknowledge(_channel, delivery, _properties, _body):
        if not s["AutoAck"]:
            channel.basic_ack(delivery.delivery_tag)

    if s["Declare"]:
        channel.exchange_declare(s["Exchange"], "topic")
    if s["Queue"]:
        channel.queue_declare(s["Queue"], exclusive=True)
        channel.queue_bind(s["Queue"], s["Exchange"], s["RoutingKey"])
    if s["Consume"]:
        if s["Prefetch"]:
            channel.basic_qos(prefetch_count=s["Prefetch"])
        channel.basic_consume(s["Queue"], acknowledge, s["AutoAck"])
    if s["Confirm"]:
        channel.confirm_delivery()
    for m in s["Publish"] or []:
        channel.basic_publish(s["Exchange"], s["RoutingKey"], m["Body"], pika.BasicProperties(
            content_type=m["ContentType"] or None, correlation_id=m["CorrelationID"] or None,
            delivery_mode=2 if m["Persistent"] else None, headers=m["Headers"] or None))
        connection.sleep(m["Pause"])
    for _ in range(s["Polls"]):
        channel.basic_get(s["Queue"], auto_ack=True)
        connection.sleep(0.2)
    connection.sleep(s["Linger"])
    if not s["Vanish"]:
        connection.close()


play(session)
