"""What the tests of the ways into a job share."""

import contextlib
import subprocess
import urllib.request

from tests.cluster.access import eventually

# It says where it is, as servers do, and ends when the file `done` appears.
SERVER = """python3 -u -c '
import http.server, os, socket, threading, time
if ":" in "127.0.0.1": http.server.ThreadingHTTPServer.address_family = socket.AF_INET6
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print("See https://example.org:8443/docs. Serving at http://localhost:%d/page.txt" % server.server_port)
while not os.path.exists("done"): time.sleep(0.2)
'"""


def start_server(route, address="127.0.0.1", **fields):
    """The run's id and the server's port, once it listens."""
    (route.folder / "page.txt").write_text("a page")
    id = route.submit(command=SERVER.replace("127.0.0.1", address), **fields)
    log = eventually(lambda: route.run("logs", id, status=None).stdout, pause=0.7)
    return id, int(log.rpartition(":")[2].partition("/")[0])


@contextlib.contextmanager
def forwarding(route, *arguments):
    """The command, and the URL that it printed."""
    pipe = subprocess.PIPE
    argv = route.argv("forward", *arguments)
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True) as command:
        try:
            url = command.stdout.readline().strip()
            assert url, command.stderr.read()
            yield command, url
        finally:
            command.terminate()


def get(url, data=None):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, data, timeout=60) as answer:
        return answer.read()
