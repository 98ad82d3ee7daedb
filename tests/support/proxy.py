"""A proxy on loopback that drops connections, stalls, and answers with a status of its own."""

import math
import re
import socket
import threading
from contextlib import suppress

from support.servers import HOST


class Proxy:
    """Passes bytes to and from a port. `received` counts those that the server's side sent on.

    `requests` holds the first line of each HTTP request, and `on_request` is called with it.
    """

    def __init__(self, port):
        self._upstream = port
        self._listener = socket.create_server((HOST, 0), backlog=128)
        self.port = self._listener.getsockname()[1]
        self.received = 0
        self.requests, self.on_request = [], lambda line: None
        self._sockets = [self._listener]
        self._lock = threading.Lock()
        self.heal()
        _spawn(self._accept)

    def heal(self):
        self._set(None, 0, 0)

    def drop(self, after=0, times=math.inf):
        """Closes the connection once an answer is longer than `after` bytes."""
        self._set("drop", after, times)

    def stall(self, after=0, times=math.inf):
        self._set("stall", after, times)

    def answer(self, status, times=math.inf, to=b"", headers="", body=""):
        """Answers requests that hold the bytes `to`, without asking the server."""
        head = f"HTTP/1.1 {status} Refused\r\nContent-Length: {len(body)}\r\n{headers}"
        self._set("answer", (f"{head}Connection: close\r\n\r\n", to, body), times)

    def close(self):
        for connection in self._sockets:
            _hang_up(connection)
            connection.close()

    def _set(self, fault, detail, times):
        with self._lock:
            self._fault, self._detail, self._times = fault, detail, times
            self.faults = 0

    def _strikes(self, faults, applies):
        with self._lock:
            if self._fault in faults and self.faults < self._times and applies(self._detail):
                self.faults += 1
                return self._fault, self._detail
        return None, None

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            server = socket.create_connection((HOST, self._upstream))
            for connection in (client, server):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets.append(connection)
            answered = [0]
            _spawn(self._pass_requests, client, server, answered)
            _spawn(self._pass_answers, client, server, answered)

    def _pass_requests(self, client, server, answered):
        try:
            while data := client.recv(1 << 16):
                answered[0] = 0
                if line := re.match(rb"[A-Z]+ /\S* HTTP", data):
                    self.requests.append(line[0].decode())
                    self.on_request(line[0].decode())
                _, detail = self._strikes(["answer"], lambda detail: detail[1] in data)
                if detail:
                    body = "" if data.startswith(b"HEAD") else detail[2]
                    client.sendall((detail[0] + body).encode())
                    while client.recv(1 << 16):
                        pass
                    return
                server.sendall(data)
        finally:
            _hang_up(server)

    def _pass_answers(self, client, server, answered):
        fault = None
        try:
            while not fault and (data := server.recv(1 << 16)):
                total = answered[0] + len(data)
                fault, after = self._strikes(["drop", "stall"], lambda after: total > after)  # noqa: B023
                data = data[: max(after - answered[0], 0)] if fault else data
                answered[0] = total
                self.received += len(data)
                client.sendall(data)
        finally:
            # Closing frees a server that is still sending, and has only one thread.
            _hang_up(server)
            server.close()
            if fault != "stall":
                _hang_up(client)


def _spawn(action, *arguments):
    def run():
        with suppress(OSError):
            action(*arguments)

    threading.Thread(target=run, daemon=True).start()


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
