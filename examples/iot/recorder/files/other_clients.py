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


asyncio.run({"websocket": websocket, "modbus": modbus}[sys.argv[1]](sys.argv[2]))
