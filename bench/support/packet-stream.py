"""Sends COUNT datagrams at RATE a second, or receives them and prints their one-way delays as JSON."""

import json
import socket
import struct
import sys
import time

PORT = 9000
DATAGRAM = struct.Struct("!qq1184x")
SO_RCVBUFFORCE = 33
SO_TIMESTAMPNS = 35
IDLE_TIMEOUT_SECONDS = 10


def send_stream(address: str, count: int, rate: int) -> None:
    sender = socket.socket(type=socket.SOCK_DGRAM)
    start = time.monotonic()
    for sequence in range(count):
        if (wait_seconds := start + sequence / rate - time.monotonic()) > 0:
            time.sleep(wait_seconds)
        sender.sendto(DATAGRAM.pack(sequence, time.time_ns()), (address, PORT))


def receive_stream(count: int) -> None:
    """Uses the kernel's receive timestamps, so that this process's scheduling is not measured."""
    receiver = socket.socket(type=socket.SOCK_DGRAM)
    receiver.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 27)
    receiver.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    receiver.settimeout(IDLE_TIMEOUT_SECONDS)
    receiver.bind(("", PORT))
    delays_ms: list[float] = []
    reordered_count, max_sequence = 0, -1
    while len(delays_ms) < count:
        try:
            data, [(_, _, timestamp)], _, _ = receiver.recvmsg(DATAGRAM.size, 64)
        except TimeoutError:
            break
        sequence, sent_ns = DATAGRAM.unpack(data)
        seconds, nanoseconds = struct.unpack("qq", timestamp)
        delays_ms.append(round((seconds * 10**9 + nanoseconds - sent_ns) / 1e6, 3))
        reordered_count += sequence < max_sequence
        max_sequence = max(max_sequence, sequence)
    with open("/tmp/packet-stream.json", "w") as output:
        json.dump({"delaysMs": delays_ms, "reorderedCount": reordered_count}, output)


if sys.argv[1] == "receive":
    receive_stream(int(sys.argv[2]))
else:
    send_stream(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
