"""A weir that serves on a free port of loopback."""

import http.client
import json
import re
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str


class Server:
    def __init__(self, weir, *args, listen=0, **options):
        self.live = weir.start(*args, "--listen", listen, **options)
        self.url = self.live.wait_until(lambda: re.search(r"listening on (\S+)", self.live.log))[1]
        parts = urlsplit(self.url)
        self.address = parts.hostname, parts.port

    def request(self, path, method="GET", **options):
        connection = http.client.HTTPConnection(*self.address, timeout=60)
        try:
            connection.request(method, path, **options)
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())
        finally:
            connection.close()

    def stats_when(self, condition):
        def fitting():
            reply = self.request("/stats")
            stats = reply.status == 200 and json.loads(reply.text)
            return stats and condition(stats) and stats

        return self.live.wait_until(fitting)

    def stats_at(self, events):
        return self.stats_when(lambda stats: stats["total"]["events"] == events)

    def wait_for_health(self, status=200):
        self.live.wait_until(lambda: self.request("/healthz").status == status)
