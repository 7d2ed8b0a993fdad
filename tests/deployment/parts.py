"""The real parts of a deployment, on loopback: NATS with TLS and users, Nomad, and the chart's services."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from labwright.infra import places, programs
from labwright.infra.permissions import password_variable
from tests.support.commands import Terminal, until

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm/labwright"
LABWRIGHT = Path(sys.executable).with_name("labwright")
# The package index's settings, which a node's set-up jobs need.
PASSED_ON = ("UV_", "PIP_", "SSL_", "REQUESTS_", "LD_")
# By default Nomad probes cloud metadata addresses, and checks for updates.
NOMAD = """
bind_addr            = "127.0.0.1"
disable_update_check = true
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
client {
  network_interface = "lo"
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "raw_exec,exec"
  }
}
plugin "raw_exec" {
  config { enabled = true }
}
"""


def tool(name):
    found = shutil.which(name, path=f"{ROOT / '.tools/bin'}{os.pathsep}{os.environ['PATH']}")
    assert found, f"{name} is missing; `make test-deployment` installs it"
    return found


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def fetch(url, method="GET"):
    """The status and the body, or 0 if nothing answers."""
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(url, method=method), timeout=30) as response:
            return response.status, response.read()
    except OSError as error:
        return getattr(error, "code", 0), b""


@dataclass
class Process:
    """It can be killed, frozen and started again."""

    line: list
    folder: Path
    env: dict
    running: subprocess.Popen | None = None

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.journal.open("ab") as output:
            line = list(map(str, self.line))
            self.running = subprocess.Popen(
                line, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        return self

    def __exit__(self, *_):
        self.running.send_signal(signal.SIGCONT)
        self.running.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.running.wait(15)
        self.kill()

    start = __enter__

    def kill(self):
        self.running.kill()
        self.running.wait()

    @property
    def journal(self):
        return self.folder / "journal"


class Nats:
    def __init__(self, folder, count=1):
        self.folder, self.count, self.secrets = folder, count, folder / "secrets"
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([ROOT / "infra/deploy/make-secrets.sh", self.secrets, "127.0.0.1"], check=True)
        self.passwords = dict(
            line.split("=") for line in (self.secrets / "passwords.env").read_text().split()
        )
        shutil.copy(CHART / "files/users.conf", folder)
        ports = free_ports(3 * count)
        self.url = ",".join(f"tls://127.0.0.1:{port}" for port in ports[:count])
        self.monitors, peers = ports[count : 2 * count], ports[2 * count :]
        routes = ", ".join(f'"nats://127.0.0.1:{port}"' for port in peers)
        program, self.servers = tool("nats-server"), []
        for n in range(count):
            cluster = f'cluster {{ name: lab, listen: "127.0.0.1:{peers[n]}", routes: [{routes}] }}'
            keys = f'cert_file: "{self.secrets}/tls.crt", key_file: "{self.secrets}/tls.key"'
            (folder / f"{n}.conf").write_text(
                f'server_name: n{n}\nlisten: "127.0.0.1:{ports[n]}"\nhttp: "127.0.0.1:{self.monitors[n]}"\n'
                f"tls {{ {keys}, timeout: 20 }}\n"
                f'max_payload: 8MB\njetstream {{ store_dir: "store", sync_interval: always }}\n'
                f"include users.conf\n{cluster * (count > 1)}\n"
            )
            self.servers.append(
                Process([program, "-c", folder / f"{n}.conf"], folder / str(n), self.passwords)
            )

    @contextmanager
    def running(self):
        with ExitStack() as stack:
            for server in self.servers:
                stack.enter_context(server)
            until(self.is_healthy)
            yield self

    def is_healthy(self):
        return all(fetch(f"http://127.0.0.1:{port}/healthz")[0] == 200 for port in self.monitors)

    def env_of(self, user):
        return {
            "LABWRIGHT_NATS": self.url,
            "LABWRIGHT_NATS_REPLICAS": str(self.count),
            "LABWRIGHT_NATS_CA": str(self.secrets / "ca.crt"),
            "LABWRIGHT_NATS_USER": user,
            "LABWRIGHT_NATS_PASSWORD": self.passwords[password_variable(user)],
        }

    def terminal(self, user):
        (folder := self.folder / user).mkdir(exist_ok=True)
        return Terminal(folder, self.env_of(user))


class Nomad:
    def __init__(self, folder, nats):
        self.node = folder / "node"
        self.node.mkdir(parents=True)
        (self.node / "node.env").write_text(
            "".join(f"{name}={value}\n" for name, value in nats.env_of("node").items())
        )
        ports = dict(zip(("http", "rpc", "serf"), free_ports(3), strict=True))
        self.address = f"http://127.0.0.1:{ports['http']}"
        listed = "".join(f"  {name} = {port}\n" for name, port in ports.items())
        (folder / "nomad.hcl").write_text(f'{NOMAD}log_level = "WARN"\nports {{\n{listed}}}\n')
        line = [tool("nomad"), "agent", "-dev", "-config", folder / "nomad.hcl"]
        if os.geteuid() == 0:  # As root, it would make control groups on this machine.
            line = ["unshare", "--user", "--map-user=65534", "--map-group=65534", *line]
        env = {name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)}
        path = f"{programs.require('bwrap').parent}{os.pathsep}{os.environ['PATH']}"
        self.agent = Process(
            line, folder, env | {"PATH": path, "TMPDIR": str(folder), "HOME": str(Path.home())}
        )

    @contextmanager
    def running(self):
        with self.agent:
            until(self.is_ready)
            yield self

    def is_ready(self):
        return any(node["Status"] == "ready" for node in self.get("nodes") or ())

    def get(self, path, method="GET"):
        return json.loads(fetch(f"{self.address}/v1/{path}", method)[1] or "null")

    @property
    def env(self):
        return {
            "LABWRIGHT_NOMAD": f"raw_exec:{LABWRIGHT}",
            "LABWRIGHT_NOMAD_FOLDER": str(self.node),
            "NOMAD_ADDR": self.address,
        }


def render(values, *, check=True):
    line = [tool("helm"), "template", "lab", CHART, "--values", "-"]
    done = subprocess.run(line, input=json.dumps(values), capture_output=True, text=True, check=False)
    assert not (check and done.returncode), done.stderr
    return done.stderr if done.returncode else [each for each in yaml.safe_load_all(done.stdout) if each]


@dataclass
class Lab:
    """Each pod of the rendered chart is a process, with only its arguments, environment and mounts."""

    folder: Path
    nats: Nats
    nomad: Nomad
    keys: dict
    values: dict
    pods: dict = field(default_factory=dict)

    @contextmanager
    def running(self):
        site = {
            "address": self.nomad.address,
            "coreMhz": 800,  # The tests' jobs mostly wait.
            "launcher": f"raw_exec:{LABWRIGHT}",
            "folder": str(self.nomad.node),
        }
        outside = {
            "nats": {"included": False, "url": self.nats.url, "replicas": self.nats.count},
            "nomad": site,
        }
        quiet = {"LABWRIGHT_LITERATURE": "off", "LABWRIGHT_EMBEDDINGS": "off"}
        lab = self.values["lab"] | {"env": quiet | self.values["lab"].get("env", {})}
        with ExitStack() as stack:
            for deployment in (
                each for each in render(self.values | outside | {"lab": lab}) if each["kind"] == "Deployment"
            ):
                for n in range(deployment["spec"]["replicas"]):
                    pod = deployment["spec"]["template"]["spec"]
                    name = f"{pod['containers'][0]['name']}-{n}"
                    self.pods[name] = stack.enter_context(self._process(name, pod))
            for name in self.pods:
                until(lambda name=name: self.probe(name, "readinessProbe") == 200, 240)
            yield self
            for pod in self.pods.values():
                pod.running.terminate()

    def probe(self, name, kind):
        pod = self.pods[name]
        assert pod.running.poll() is None, pod.journal.read_text()
        ports = [
            json.loads(line)["health"] for line in pod.journal.read_text().splitlines() if '"health"' in line
        ]
        return (
            fetch(f"http://127.0.0.1:{ports[-1]}{pod.container[kind]['httpGet']['path']}")[0] if ports else 0
        )

    def _process(self, name, pod):
        (container,), folder = pod["containers"], self.folder / name
        secrets = {
            "labwright-nats-passwords": self.nats.passwords,
            "labwright-nats-tls": {"ca.crt": (self.nats.secrets / "ca.crt").read_text()},
            "labwright-model-keys": self.keys,
        }
        volumes, mounts = {each["name"]: each for each in pod["volumes"]}, {}
        for mount in container["volumeMounts"]:
            mounts[mount["mountPath"]] = place = folder / mount["name"]
            place.mkdir(parents=True)
            secret = volumes[mount["name"]].get("secret", {})
            for item in secret.get("items", ()):
                (place / item["path"]).write_text(secrets[secret["secretName"]][item["key"]])
        # The same font cache for all, which each would otherwise spend seconds on.
        env = {"PATH": os.defpath, "MPLCONFIGDIR": str(places.cache() / "matplotlib")}
        for source in container.get("envFrom", ()):
            env |= secrets[source["secretRef"]["name"]]
        for variable in container["env"]:
            if key := variable.get("valueFrom", {}).get("secretKeyRef"):
                if not key.get("optional"):
                    env[variable["name"]] = secrets[key["name"]][key["key"]]
                continue
            path = next((path for path in mounts if variable["value"].startswith(path)), None)
            env[variable["name"]] = (
                variable["value"].replace(path, str(mounts[path]), 1) if path else variable["value"]
            )
        assert container["command"] == [LABWRIGHT.name]
        arguments = [each.replace("=0.0.0.0:8080", "=127.0.0.1:0") for each in container["args"]]
        process = Process([LABWRIGHT, *arguments], folder, env)
        process.container = container
        return process
