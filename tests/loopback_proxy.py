"""A plugin for proxy.py, which knows one name and lets nothing leave this machine."""

import sys

from proxy.http.exception import HttpRequestRejected
from proxy.http.proxy import HttpProxyBasePlugin


class OneName(HttpProxyBasePlugin):
    def before_upstream_connection(self, request):
        print("asked:", request.build(for_proxy=True), file=sys.stderr, flush=True)
        if request.host != b"judge.test":
            raise HttpRequestRejected(status_code=403)
        return request

    def resolve_dns(self, host, port):
        return "127.0.0.1", None
