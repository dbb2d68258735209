"""One memcached node."""

import socket
from collections.abc import Mapping

from .processes import RigError, Server, find_program
from .stack import HOST, PEER_SESSION_SECONDS, Stack


class Memcached:
    def __init__(self, stack: Stack, port: int) -> None:
        self._stack = stack
        self.port = port
        self.server = self._start()

    def kill(self) -> None:
        self._stack.kill(self.server)

    def restart(self) -> None:
        """Restarts the node, which discards its items."""
        self.kill()
        self.server = self._start()

    def set_items(self, items: Mapping[str, str]) -> None:
        with socket.create_connection((HOST, self.port), 10) as client, client.makefile() as reader:
            for key, value in items.items():
                command = f"set {key} 0 {PEER_SESSION_SECONDS} {len(value)}\r\n{value}\r\n"
                client.sendall(command.encode())
                if (reply := reader.readline().strip()) != "STORED":
                    raise RigError(f"memcached replied {reply!r}, expected STORED")

    def get_stats(self, kind: str = "") -> dict[str, int]:
        """Returns the counters of the command `stats KIND`."""
        counters = {}
        with socket.create_connection((HOST, self.port), 10) as client, client.makefile() as reader:
            client.sendall(f"stats {kind}\r\n".encode())
            while (words := reader.readline().split())[:1] == ["STAT"]:
                if words[2].isdigit():
                    counters[words[1]] = int(words[2])
        return counters

    def get_used_bytes(self) -> int:
        """Returns the size of all used slab chunks, because an item occupies a whole chunk."""
        slabs = self.get_stats("slabs")
        return sum(
            count * slabs[name.replace("used_chunks", "chunk_size")]
            for name, count in slabs.items()
            if name.endswith(":used_chunks")
        )

    def _start(self) -> Server:
        argv = [find_program("memcached"), "-l", HOST, "-p", str(self.port), "-U", "0"]
        return self._stack.start("store", self.port, [*argv, "-t", "1", "-m", "2048"])
