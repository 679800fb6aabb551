"""MQTT sessions through Eclipse Paho."""
import socket
import time

import paho.mqtt.client as mqtt
from play import TLS, play, port


def session(host, s):
    v5 = s["Version"] == 5
    client = mqtt.Client(s["ClientID"], None if v5 else s["Clean"], protocol=s["Version"])
    if s["Username"]:
        client.username_pw_set(s["Username"], s["Password"])
    if will := s["Will"]:
        client.will_set(will["Topic"], will["Payload"], will["QoS"])
    if TLS:
        client.tls_set_context(TLS)
    client.connect(host, port(s["Port"]), s["KeepAlive"])
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, s["NoDelay"])

    def wait(seconds):
        end = time.monotonic() + seconds
        while client.loop(0.02) == mqtt.MQTT_ERR_SUCCESS and time.monotonic() < end:
            pass

    if not s["Eager"] and client.loop(10) != mqtt.MQTT_ERR_SUCCESS:
        return  # refused
    for topic in s["Subscribe"] or []:
        client.subscribe(topic, s["QoS"])
        wait(0)
    for m in s["Publish"] or []:
        client.publish(m["Topic"], m["Payload"], m["QoS"], m["Retain"])
        wait(m["Pause"])
    wait(s["Linger"] + 0.2)
    if s["Leave"] == "unsubscribe" and s["Subscribe"]:
        client.unsubscribe(s["Subscribe"])
        wait(0.1)
    if s["Leave"] != "vanish":
        client.disconnect()


play(session)
