import json
import subprocess
from pathlib import Path

import pytest
import yaml

from labwright.infra.permissions import password_variable
from labwright.tools.cli.parser import SERVICES, build_parser
from tests.deployment.parts import CHART, ROOT, Lab, Nats, render, tool
from tests.support.commands import TINY, Terminal, events_in, until
from tests.support.providers import FakeProviders
from tests.support.providers.exchange import KEYS
from tests.support.scientist import Scientist

pytestmark = pytest.mark.deployment
EVERYTHING = {
    "image": {"pullSecrets": ["registry"]},
    "lab": {"allow": ["/data"], "allowHosts": ["zenodo.org"], "env": {"LABWRIGHT_TAKEOVER_SECONDS": 60}},
    "nomad": {"hasCa": True},
    "services": {
        "coding": {"replicas": 3, "slots": 4},
        "critic": {"autoscaling": {"enabled": True}},
        "audit": {"replicas": 0},
    },
    "nats": {"storageClass": "fast", "serviceType": "LoadBalancer"},
    "qdrant": {"included": True},
    "networkPolicy": {"natsClients": [{"ipBlock": {"cidr": "10.1.0.0/16"}}]},
}
QUICK = (
    "seed_ideas=1",
    "first_ideas=1",
    "idea_rounds=1",
    "subset_seeds=4",
    "full_seeds=4",
    "heldout_seeds=8",
)


def by_name(objects, kind):
    return {each["metadata"]["name"].removeprefix("lab-"): each for each in objects if each["kind"] == kind}


@pytest.mark.parametrize("values", [{}, EVERYTHING, {"nats": {"included": False, "url": "tls://n:4222"}}])
def test_the_chart_lints_and_renders_valid_objects(tmp_path, values):
    (given := tmp_path / "values.json").write_text(json.dumps(values))
    subprocess.run([tool("helm"), "lint", "--strict", CHART, "--values", given], check=True)
    (rendered := tmp_path / "all.yaml").write_text(yaml.safe_dump_all(render(values)))
    said = subprocess.run([tool("kubernetes-validate"), "--strict", rendered], capture_output=True, text=True)
    assert said.returncode == 0 and "passed for resource deployment" in said.stdout, said.stdout + said.stderr


def test_values_reach_their_objects_and_no_pod_is_privileged():
    objects = render(EVERYTHING)
    deployments = by_name(objects, "Deployment")
    assert deployments.keys() == {*SERVICES, "qdrant"}
    assert [
        deployments[name]["spec"].get("replicas") for name in ("coding", "critic", "audit", "writer")
    ] == [3, None, 0, 1]
    (scaler,) = by_name(objects, "ScaledObject").values()
    assert scaler["spec"]["triggers"][0]["metadata"]["consumer"] == "lab_critic"
    for name, each in (deployments | by_name(objects, "StatefulSet")).items():
        pod = each["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"] and not container["securityContext"].get("privileged")
        assert ("model-keys" in str(pod)) == (name in set(SERVICES) - {"conductor", "scheduler"})
        if name in SERVICES:
            assert build_parser().parse_args(container["args"]).service == name


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"services": {"coding": {"replicaz": 2}}}, "replicaz"),
        ({"lab": {"env": {"ANTHROPIC_API_KEY": "x"}}}, "ANTHROPIC_API_KEY"),
        ({"nats": {"included": False}}, "nats.url is required"),
    ],
)
def test_a_mistyped_or_unsafe_value_is_refused(values, named):
    assert named in render(values, check=False)


def test_the_included_servers_configurations_are_valid(tmp_path):
    nats, files = Nats(tmp_path), by_name(render({}), "ConfigMap")["nats"]["data"]
    assert files["users.conf"].strip() == (CHART / "files/users.conf").read_text().strip()
    for text in (files["nats.conf"], (ROOT / "infra/deploy/nats.conf").read_text()):
        text = text.replace("/etc/nats/tls", str(nats.secrets))
        (tmp_path / "nats.conf").write_text(text)
        line = [tool("nats-server"), "-t", "-c", tmp_path / "nats.conf"]
        subprocess.run(line, env=nats.passwords | {"POD_NAME": "lab-nats-0"}, check=True)


def test_the_compose_file_gives_each_service_its_own_user():
    services = yaml.safe_load((ROOT / "infra/deploy/compose.yaml").read_text())["services"]
    assert services.keys() == {*SERVICES, "nats"}
    for name in SERVICES:
        command = [
            each.replace("${MODEL:?}", "relay").replace("${BUDGET:-25}", "25")
            for each in services[name]["command"]
        ]
        assert (
            build_parser().parse_args(command).service
            == services[name]["environment"]["LABWRIGHT_NATS_USER"]
            == name
        )
        assert password_variable(name) in services[name]["environment"]["LABWRIGHT_NATS_PASSWORD"]
        assert ("env_file" in services[name]) == (name not in ("conductor", "scheduler"))


def finished(terminal, run, seconds):
    def status():
        found = next(each for each in terminal.json("runs")["runs"] if each["run"] == run)
        assert found["state"] != "paused", terminal.json("status", run)["reason"]
        return found["outcome"]

    until(status, seconds, every=3)
    return terminal.json("export", run, "--out", "out")


@pytest.mark.timeout(900)
def test_a_submitter_gets_a_paper_from_the_rendered_services_and_no_secret_leaks(tmp_path, nats, nomad):
    with FakeProviders(Scientist()) as fake:
        values = {"lab": {"models": ["anthropic:claude-sonnet-5-6"]}}
        with Lab(tmp_path / "pods", nats, nomad, fake.env_for("anthropic"), values).running() as lab:
            user = nats.terminal("submitter")
            assert "allows at most 25" in user.json("submit", TINY, "--budget", 26, status=2)["error"]
            user.json(
                "submit", TINY, "--name", "team", *(word for each in QUICK for word in ("--bound", each))
            )
            assert "may not do that" in user.json("pause", "team", status=1)["error"]
            result = finished(user, "team", 800)
            assert {lab.probe(name, "livenessProbe") for name in lab.pods} == {200}
            assert nats.terminal("operator").json("poison") == {"messages": []}
            assert nats.terminal("operator").json("memory", "list")["lessons"]
    assert (result["outcome"], result["audit"], result["model_calls"]) == (
        "improved",
        "passed",
        len(fake.requests),
    )
    assert user.json("replay", "out", "--seal", result["seal"])["ok"]
    assert {pod.running.returncode for pod in lab.pods.values()} == {0}
    written = [*Path(result["bundle"]).rglob("*"), *(pod.journal for pod in lab.pods.values())]
    everything = (
        b"".join(path.read_bytes() for path in written if path.is_file()) + str(nomad.get("jobs")).encode()
    )
    assert b"permissions violation" not in everything
    assert not [
        secret for secret in (*nats.passwords.values(), KEYS["anthropic"]) if secret.encode() in everything
    ]


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_the_demo_gives_a_laptops_result_on_two_replicas_of_each_service(tmp_path, nats, nomad):
    values = {"serviceDefaults": {"replicas": 2}, "lab": {"models": ["relay"]}}
    with Lab(tmp_path / "pods", nats, nomad, {}, values).running():
        team = nats.terminal("operator").json("demo", "--in-lab", "--out", "out", seconds=2400)
    alone = Terminal(tmp_path).json("demo", "--out", "out", seconds=900)
    assert (team["outcome"], team["audit"]) == ("improved", "passed")
    assert (team["gain"], team["jobs"], team["model_calls"]) == (
        alone["gain"],
        alone["jobs"],
        alone["model_calls"],
    )
    assert (
        Path(team["bundle"], "change.patch").read_text() == Path(alone["bundle"], "change.patch").read_text()
    )
    assert not [event for event in events_in(team["bundle"]) if event["type"] == "StepFailed"]
    assert len(nomad.get("jobs")) < team["jobs"] / 3
