"""A TCP relay on loopback that can misbehave as a network does."""

import socket
import threading
import time
from contextlib import suppress


class Proxy:
    """While `hung` it accepts connections and data, and passes nothing on.

    Clients must not use TLS if it is to see `lose_reply_to` in what they send.
    """

    def __init__(self, target_port):
        self.hung = False
        self.latency = 0
        self.lose_reply_to = None
        self.messages = []
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = [self._listener]
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def close(self):
        _cut(self._listener)
        self._accepting.join()
        for each in self._sockets:
            _cut(each)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                self._sockets.append(client := self._listener.accept()[0])
                self._sockets.append(server := socket.create_connection(self._target))
                for ends in ((client, server, True), (server, client, False)):
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, sink, from_client):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if self.hung:
                    continue
                if from_client:
                    time.sleep(self.latency)
                    self.messages.append(data)
                    if self.lose_reply_to and self.lose_reply_to in data:
                        self.lose_reply_to = None
                        _cut(source)
                sink.sendall(data)
        if not self.hung:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_WR)


def _cut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
