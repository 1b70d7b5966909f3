"""A Ray cluster of two nodes that talks to loopback alone. It prints its address, and stops when its input closes.

`ray start` and `ray.init()` would not do: even with the dashboard and usage statistics off, their API server asks the
cloud providers' metadata addresses where it runs. So that process is not started. The caller's environment must switch
off the search for the node's own address, which aims a socket at a public DNS server.
"""

import sys

from ray._private import node, ray_constants
from ray.cluster_utils import Cluster

assert not ray_constants.ENABLE_RAY_CLUSTER
assert hasattr(node.Node, "start_api_server")
node.Node.start_api_server = lambda *_, **__: None

cluster = Cluster(enable_token_auth=False)
try:
    for _ in range(2):
        cluster.add_node(
            node_ip_address="127.0.0.1",
            num_cpus=1,
            resources={"TPU": 0},  # A node with a TPU asks the metadata address about it.
            object_store_memory=80_000_000,
            include_dashboard=False,
            include_log_monitor=False,
            no_monitor=True,
        )
    print(f"address {cluster.address}", flush=True)
    sys.stdin.read()
finally:
    cluster.shutdown()
