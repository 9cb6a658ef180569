"""What `adopt` does with bad input, a narrow account and a cluster in trouble."""

import json
import os
import re
import signal
import socket
import subprocess

import pytest

from integration.adopt import samples
from integration.adopt.samples import PASSWORD, adopted, assert_no_secrets
from integration.components.samples import RELEASE, one_helm, write_chart
from integration.harness.client import ref
from integration.harness.cluster import unique
from integration.harness.launching import PLUGIN, isolated_environment
from integration.harness.manifests import annotated, config_map, merged
from integration.harness.polling import eventually


@one_helm
def test_a_refusal_names_the_way_out_and_writes_nothing(adopt, cluster, helm, tmp_path):
    cluster.create(samples.secret(password=PASSWORD))
    helm("install", "app", write_chart(tmp_path / "chart"))
    newer = write_chart(tmp_path / "newer", version="2.0.0")
    edited = write_chart(tmp_path / "edited", config_map())
    (tmp_path / "file").write_text("mine")
    before = samples.files_of(tmp_path)
    refusals = {
        "there is no namespace absent": ["--out=new", "--namespace=absent"],
        "Write it like app=web": ["--out=new", "--selector=a in ("],
        "has no context 'absent'": ["--out=new", "--context=absent"],
        "found nothing to adopt": ["--out=new"],
        "Give --out a new folder": ["--out=chart"],
        "Give --out a new one": ["--out=file"],
        "Give --import-file another name": ["--import-file=file"],
        "Nothing was kept": ["--out=file/new", "--chart=app=chart"],
        "no Helm release web": ["--out=new", "--chart=web=chart"],
        "runs the chart sample 1.0.0": ["--out=new", f"--chart=app={newer}"],
        "differs in templates/all.yaml": ["--out=new", f"--chart=app={edited}"],
        "has a login or a query": ["--out=new", f"--chart=app=https://me:{PASSWORD}@127.0.0.1/charts"],
        "no Secret named 'absent'": ["--manifest=Secret/absent"],
    }
    for message, arguments in refusals.items():
        done = adopt(*arguments, status=1)
        assert message in done.stderr
        assert_no_secrets(done.stdout, done.stderr)
    assert "--selector: must be" in adopt("--out=new", "--selector=", status=2).stderr
    with (tmp_path / "file").open("a") as file:
        assert "Pipe it to" in adopt("--manifest=Secret/db", status=1, stdout=file).stderr
    assert samples.files_of(tmp_path).keys() - before.keys() <= {"bin/log"}
    assert (tmp_path / "file").read_text() == "mine"
    assert not (tmp_path / "new").exists()

    assert "run this again with --chart app=SOURCE" in adopt("--out=new", status=1).stdout
    assert "for 1 Release." in adopt("--out=new", "--chart=app=chart").stdout
    helm("upgrade", "app", edited)
    assert "for 1 Release." in adopt("--out=upgraded", "--chart=app=edited").stdout


@one_helm
def test_a_failed_release_is_adopted_after_a_rollback(adopt, helm, tmp_path):
    helm("install", "app", write_chart(tmp_path / "chart"))
    with pytest.raises(subprocess.CalledProcessError):
        helm("upgrade", "app", write_chart(tmp_path / "broken", config_map("Not a name")))
    assert "is failed, so Pulumi would upgrade it" in adopt("--out=new", "--chart=app=chart", status=1).stderr
    helm("rollback", "app", "1")
    assert "for 1 Release." in adopt("--out=new", "--chart=app=chart").stdout


def test_a_selector_hides_no_secret_and_no_autoscaler(adopt, cluster, tmp_path):
    chosen = {"metadata": {"labels": {"team": "a"}}}
    for each in samples.secret(password=PASSWORD), samples.autoscaler("web"), config_map("other"):
        cluster.create(each)
    for each in samples.with_variable("web", "plain"), config_map(copy=PASSWORD):
        cluster.create(merged(each, chosen))
    reader, closed = os.pipe()
    os.close(reader)
    adopt("--out=project", "--selector=team=a", stdout=closed)
    os.close(closed)
    [(name, deployment)] = adopted(tmp_path / "project").items()
    assert name == "Deployment/web"
    assert "replicas" not in deployment["spec"]


def test_odd_objects_are_adopted_as_they_are_or_left_out(adopt, bare_stack, cluster, tmp_path):
    twice = samples.with_variable("twice", "first")
    [app] = twice["spec"]["template"]["spec"]["containers"]
    app["env"] += [{"name": "OTHER", "value": "1"}, {"name": "SETTING", "value": "last"}]
    app["ports"] = [{"name": name, "containerPort": 80} for name in ("http", "metrics")]
    follows = {"config.kubernetes.io/depends-on": f"/namespaces/{cluster.namespace}/Secret/db"}
    for each in (
        twice,
        samples.secret(password=PASSWORD),
        merged(config_map("follower"), {"metadata": {"annotations": follows}}),
        annotated(config_map("slow"), timeoutSeconds="10m"),
        annotated(config_map("waiting"), waitFor="nonsense"),
        config_map("marker", text="04da6b54-80e4-46f7-96ec-b56ff0331ba9"),
    ):
        cluster.create(each)
    samples.settle(cluster)
    before = samples.snapshot(cluster)

    said = adopt("--out=first").stdout
    assert adopted(tmp_path / "first").keys() == {"Deployment/twice", "ConfigMap/follower"}
    assert "ConfigMap/marker: Pulumi would misread a text" in said
    for name, annotation in re.findall(r'(\S+): an update would refuse its \S+"(.+)"\]. Remove that, and run', said):
        cluster.kubectl("annotate", name, f"{annotation}-")
    adopt("--out=~/second", env={"HOME": tmp_path})
    assert len(adopted(tmp_path / "second")) == 4
    bare_stack.up(tmp_path / "second")
    assert samples.snapshot(cluster) == before


def test_what_cannot_be_listed_is_passed_over_and_named(adopt, cluster, tmp_path):
    group = f"{unique('gone')}.example.com"
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec |= {"service": {"namespace": cluster.namespace, "name": "absent"}, "insecureSkipTLSVerify": True}
    service = cluster.create(ref("apiregistration.k8s.io/v1", "APIService", f"v1.{group}") | {"spec": spec})
    try:
        cluster.wait_for(service, lambda live: live["status"].get("conditions"))
        eventually(lambda: group in json.dumps(cluster.request("GET", "/apis")))
        for each in config_map(level="debug"), config_map("copy", setting=PASSWORD), samples.secret(a=PASSWORD):
            cluster.create(each)
        account = cluster.account([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}])
        said = adopt("--out=project", f"--kubeconfig={account}", "--context=test").stdout
    finally:
        cluster.delete(service, wait=True)
    assert adopted(tmp_path / "project").keys() == {"ConfigMap/settings"}
    assert f"they are unavailable: {group}/v1" in said
    assert "Deployment" in said.partition("may not list them:")[2]
    assert "ConfigMap/copy: data.setting may repeat a Secret" in said
    assert_no_secrets(said, *samples.files_of(tmp_path / "project").values())


def test_an_outage_and_ctrl_c_leave_nothing(adopt, cluster, namespace, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(120)
        address = f"https://127.0.0.1:{silent.getsockname()[1]}"
        flags = [f"--kubeconfig={cluster.kubeconfig_for(server=address)}", "--context=test", "--out=project"]
        command = [PLUGIN, "adopt", f"--namespace={namespace}", *flags]
        # A shell has its background jobs, and so their children, ignore Ctrl-C.
        hears = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "text": True}
        running = subprocess.Popen(command, cwd=tmp_path, env=isolated_environment(), stderr=subprocess.PIPE, **hears)
        with running, silent.accept()[0]:
            running.send_signal(signal.SIGINT)
            assert running.communicate()[1].splitlines()[1:] == []
        assert running.returncode == 130
    assert "127.0.0.1" in adopt(*flags, status=1).stderr
    assert not (tmp_path / "project").exists()


@one_helm
def test_each_way_out_of_a_refusal_works(adopt, cluster, helm, tmp_path):
    def follow(advice, bad, good):
        assert advice in adopt(*bad, status=1).stderr
        adopt(*good)

    cluster.create(merged(config_map(), {"metadata": {"labels": {"app": "web"}}}))
    (tmp_path / "file").touch()
    follow("Check --namespace and --context", ["--out=a", "--namespace=absent"], ["--out=a"])
    follow("Give --out a new folder", ["--out=a"], ["--out=b"])
    follow(
        "Write it like app=web,tier!=cache", ["--out=c", "--selector=("], ["--out=c", "--selector=app=web,tier!=cache"]
    )
    follow("Check --namespace, --selector", ["--out=d", "--selector=app=wbe"], ["--out=d", "--selector=app=web"])
    follow("Give --import-file another name", ["--import-file=file"], ["--import-file=other"])
    follow("Write it like ConfigMap/settings", ["--manifest=settings"], ["--manifest=ConfigMap/settings"])
    reader, closed = os.pipe()
    os.close(reader)
    assert "Check the command that reads it" in adopt("--manifest=ConfigMap/settings", status=1, stdout=closed).stderr
    os.close(closed)
    for advice, place in ("Give --out a new one", "file"), ("Choose another place", "file/new"):
        assert advice in adopt(f"--out={place}", status=1).stderr

    helm("install", "app", write_chart(tmp_path / "chart"))
    write_chart(tmp_path / "newer", version="2.0.0")
    follow("Give --chart the one that runs", ["--out=e", "--chart=app=newer"], ["--out=e", "--chart=app=chart"])

    with pytest.raises(subprocess.CalledProcessError):
        helm("upgrade", "app", write_chart(tmp_path / "broken", config_map("Not Valid")))
    assert "Bring it to deployed with `helm rollback`" in adopt("--out=f", "--chart=app=chart", status=1).stderr
    helm("rollback", "app", "1")
    adopt("--out=f", "--chart=app=chart")


@one_helm
def test_each_way_out_for_a_release_works(adopt, provider, cluster, helm, repository, tmp_path):
    def follow(advice, bad, *good):
        assert advice in adopt(f"--out={unique('out')}", *bad, status=1).stderr
        for arguments in good:
            adopt(f"--out={unique('out')}", *arguments)

    def helm_with(variables, *arguments):
        environment = isolated_environment({"KUBECONFIG": helm.kubeconfig} | variables)
        subprocess.run([helm.program, *arguments], env=environment, check=True, capture_output=True)

    chart = write_chart(tmp_path / "chart")
    cluster.create(config_map())
    helm("install", "app", chart)
    helm_with({"HELM_DRIVER": "configmap"}, "install", "other", chart)
    app, other = "--chart=app=chart", "--chart=other=chart"
    follow("Adopt them into two projects", [app, other], [app], [other])

    provider.create("ours", {"chart": chart, "name": "ours"}, token=RELEASE)
    follow("Leave out its --chart", [app, "--chart=ours=chart"], [app])

    login = ref("v1", "Secret", "login") | {"stringData": {"password": "{{ index .Values `a:b` }}"}}
    helm("install", "odd", write_chart(tmp_path / "odd", login), f"--set=a:b={PASSWORD}")
    follow("import it with `pulumi import`", [app, "--chart=odd=odd"], [app])
    provider.import_(RELEASE, f"{cluster.namespace}/odd")

    repository.publish("1.0.0")
    repository.login = ("me", "private")
    url = repository.url.replace("//", "//me:private@")
    assert "`helm repo add NAME URL`" in adopt("--out=new", f"--chart=app={url}", status=1).stderr
    home = {"HOME": tmp_path}
    helm_with(home, "repo", "add", "saved", url)
    adopt("--out=new", "--chart=app=saved/sample", env=home)
    assert "private" not in "".join(samples.files_of(tmp_path / "new").values())
