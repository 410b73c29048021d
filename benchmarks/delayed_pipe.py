"""Runs a program behind a slow link, on this one's standard input and output.

python benchmarks/delayed_pipe.py ROUND_TRIP_MS MBIT_PER_S PROGRAM...
"""

import os
import subprocess
import sys
import threading
import time
from queue import SimpleQueue
from typing import BinaryIO

PACKET = 2**14  # bytes


def carry(source: int, sink: BinaryIO, delay: float, bytes_per_second: float) -> None:
    """A packet waits for the line to be free, takes its time on it, and arrives `delay` later."""
    packets: SimpleQueue[tuple[float, bytes]] = SimpleQueue()

    def send() -> None:
        free_at = 0.0
        while data := os.read(source, PACKET):
            free_at = max(free_at, time.monotonic()) + len(data) / bytes_per_second
            packets.put((free_at + delay, data))
        packets.put((0.0, b""))

    threading.Thread(target=send, daemon=True).start()
    with sink:
        for arrival, data in iter(packets.get, (0.0, b"")):
            time.sleep(max(arrival - time.monotonic(), 0.0))
            sink.write(data)
            sink.flush()


def main() -> int:
    link = float(sys.argv[1]) / 2e3, float(sys.argv[2]) * 1e6 / 8
    program = subprocess.Popen(sys.argv[3:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    threading.Thread(target=carry, args=(0, program.stdin, *link), daemon=True).start()
    carry(program.stdout.fileno(), sys.stdout.buffer, *link)
    return program.wait()


if __name__ == "__main__":
    sys.exit(main())
