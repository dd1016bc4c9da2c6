"""Serves demands to a real HPA controller as an external metric, and notes the replicas that it finds at each sync.

It runs in the folder of the test's cluster. demands.json has a list for each Deployment in the namespace `shop`. Once
all are used up, it writes syncs.json with the time and the replicas of each request.
"""

import json
import ssl
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

GROUP = "external.metrics.k8s.io/v1beta1"
DEMANDS = json.loads(Path("demands.json").read_text())
CONFIG = json.loads(Path("kubeconfig").read_text())
SYNCS = {name: [] for name in DEMANDS}
TRUSTING = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
TRUSTING.check_hostname, TRUSTING.verify_mode = False, ssl.CERT_NONE
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=TRUSTING))
WRITING = threading.Lock()


def deployment(path, patch=None):
    url = f"{CONFIG['clusters'][0]['cluster']['server']}/apis/apps/v1/namespaces/shop/deployments/{path}"
    token = CONFIG["users"][0]["user"]["token"]
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/merge-patch+json"}
    body = json.dumps(patch).encode() if patch else None
    with OPENER.open(urllib.request.Request(url, body, headers, method="PATCH" if patch else "GET")) as answer:
        return json.load(answer)


def settle(name):
    """Does what the Deployment's controller would, with no pods."""
    deployment(f"{name}/status", {"status": {"replicas": deployment(name)["spec"]["replicas"]}})


def next_demand(name):
    syncs, demands = SYNCS[name], DEMANDS[name]
    syncs.append((time.monotonic(), deployment(name)["spec"]["replicas"]))
    threading.Timer(1.2, settle, [name]).start()
    with WRITING:
        if all(len(SYNCS[other]) > len(DEMANDS[other]) for other in DEMANDS):
            Path("syncs.tmp").write_text(json.dumps(SYNCS))
            Path("syncs.tmp").rename("syncs.json")
    return demands[min(len(syncs), len(demands)) - 1]


class Metrics(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.split("?")[0].split("/")[-1]
        if name in DEMANDS:
            value = f"{round(1000 * next_demand(name))}m"
            item = {"metricName": name, "timestamp": "2026-01-01T00:00:00Z", "value": value}
            answer = {"kind": "ExternalMetricValueList", "apiVersion": GROUP, "metadata": {}, "items": [item]}
        elif self.path.startswith(f"/apis/{GROUP}"):
            resource = {"name": "demand", "namespaced": True, "kind": "ExternalMetricValueList", "verbs": ["get"]}
            answer = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": GROUP, "resources": [resource]}
        else:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


class Server(ThreadingHTTPServer):
    request_queue_size = 64


server = Server(("127.0.0.1", int(sys.argv[1])), Metrics)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("metrics.crt", "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
