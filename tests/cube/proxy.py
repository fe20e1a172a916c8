"""An HTTP proxy on loopback that can stall a request, drop it, or spoil its answer."""

import contextlib
import http.client
import http.server
import threading


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128  # a connection that finds no room waits for a second


@contextlib.contextmanager
def proxying(endpoint):
    """Yield a server whose `rule(method, path, headers)` may block, or return a fate.

    drop, 503, deny, absent and refuse never reach the server. late-503, garble and accept change its answer.
    """

    class Handler(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fate = server.rule(self.command, self.path, self.headers)
            if fate == "drop":
                return
            status, headers, content = {"deny": 403, "absent": 404, "refuse": 412}.get(fate, 503), [], b""
            if fate in (None, "late-503", "garble", "accept"):
                with contextlib.closing(http.client.HTTPConnection(endpoint.removeprefix("http://"))) as real:
                    real.request(self.command, self.path, body, dict(self.headers))
                    answer = real.getresponse()
                    if fate != "late-503":
                        status, headers, content = answer.status, answer.getheaders(), answer.read()
            if fate == "garble":
                content = content[::-1]
            if fate == "accept" and status == 412:
                status, headers, content = 200, [("ETag", '"1"')], b""
            if status == 404 and server.hides_absence:
                status = 403
            self.send_response(status)
            for name, value in headers:
                if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_PUT = do_DELETE = do_POST = relay

        def log_message(self, *_):
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        server.rule, server.hides_absence = lambda *_: None, False
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
