"""Passes TCP connections from one network namespace to another."""

import argparse
import asyncio
import contextlib
import ctypes
import os
import socket

CLONE_NEWNET = 0x40000000


def enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace, CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), "cannot enter the network namespace")


def address(text):
    host, port = text.rsplit(":", 1)
    return host, int(port)


async def copy(reader, writer):
    while data := await reader.read(1 << 16):
        writer.write(data)
        await writer.drain()
    writer.write_eof()


async def serve(listener, target):
    async def relay(client_reader, client_writer):
        with contextlib.closing(client_writer), contextlib.suppress(OSError):
            reader, writer = await asyncio.open_connection(*target)
            with contextlib.closing(writer):
                await asyncio.gather(copy(client_reader, writer), copy(reader, client_writer))

    server = await asyncio.start_server(relay, sock=listener, backlog=1024)
    print("listening", flush=True)
    await server.serve_forever()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for side in ("listen", "connect"):
        parser.add_argument(f"--{side}", type=address, required=True)
        parser.add_argument(f"--{side}-in", default="/proc/self/ns/net")
    options = parser.parse_args()
    listen_in = os.open(options.listen_in, os.O_RDONLY)
    connect_in = os.open(options.connect_in, os.O_RDONLY)
    enter(listen_in)
    listener = socket.create_server(options.listen)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    enter(connect_in)
    asyncio.run(serve(listener, options.connect))


if __name__ == "__main__":
    main()
