"""Sends each line of standard input through the client that argv names."""
import asyncio
import sys


async def websocket(host):
    import websockets

    async with websockets.connect("ws://example.com/events", host=host, port=8765) as peer:
        for line in sys.stdin:
            await peer.send(line)
            await peer.recv()


async def modbus(host):
    from pymodbus.client import ModbusTcpClient

    with ModbusTcpClient(host) as client:
        for line in sys.stdin:
            function, address, number = line.split()
            getattr(client, function)(int(address), int(number), slave=1)


async def zeroconf(host):
    from zeroconf import IPVersion, ServiceInfo
    from zeroconf.asyncio import AsyncZeroconf

    version = IPVersion.V6Only if ":" in host else IPVersion.V4Only
    async with AsyncZeroconf(interfaces=[host], ip_version=version) as responder:
        for line in sys.stdin:
            name, service, text = line.split()
            kind = f"_{service}._tcp.local."
            info = ServiceInfo(kind, f"{name}.{kind}", 80, properties={"id": text}, parsed_addresses=[host])
            await (await responder.async_register_service(info))


asyncio.run({"websocket": websocket, "modbus": modbus, "zeroconf": zeroconf}[sys.argv[1]](sys.argv[2]))
