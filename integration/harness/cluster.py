"""What tests may do to any cluster, whether we started it or KUBE_TEST_KUBECONFIG names it."""

import contextlib
import functools
import json
import secrets
import subprocess

from .client import ApiError, Client, ref
from .polling import eventually
from .tools import tool

RBAC = "rbac.authorization.k8s.io"


def unique(prefix):
    return f"{prefix}-{secrets.token_hex(4)}"


class Cluster(Client):
    """An administrator's client. `folder` holds the kubeconfigs that it writes."""

    def __init__(self, kubeconfig, folder):
        super().__init__(kubeconfig)
        self.folder = folder
        self._leftovers = []

    @functools.cached_property
    def version(self):
        """(major, minor)"""
        return tuple(int(part) for part in self.request("GET", "/version")["gitVersion"][1:].split(".")[:2])

    def kubectl(self, *arguments, stdin=None, check=True):
        """Run kubectl in the current namespace and return its output. `stdin` is text or a manifest."""
        place = [f"--kubeconfig={self.kubeconfig_for()}", f"--cache-dir={self.folder / 'kubectl'}"]
        text = json.dumps(stdin, ensure_ascii=False) if isinstance(stdin, dict) else stdin or ""
        command = [tool("kubectl"), *place, *arguments]
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=180)
        if done.returncode and check:
            raise RuntimeError(f"kubectl {' '.join(map(str, arguments))} failed: {done.stderr}")
        return done.stdout + done.stderr if done.returncode else done.stdout

    @contextlib.contextmanager
    def fresh_namespace(self):
        """Make a namespace the current one. It goes afterwards, with all that was passed to `delete_later`."""
        name, previous, leftovers = unique("test"), self.namespace, self._leftovers
        self._leftovers = []
        self.delete_later(self.create(ref("v1", "Namespace", name)))
        self.namespace = name
        try:
            self._await_namespace(name)
            yield name
        finally:
            mine, self.namespace, self._leftovers = self._leftovers, previous, leftovers
            for target in reversed(mine):
                self.delete(target)

    def delete_later(self, target):
        """Remove a cluster-wide object when the test's namespace goes. Returns its argument."""
        self._leftovers.append(target)
        return target

    def install_crd(self, crd):
        """Create a CRD for the length of the test, and wait until its kind is served."""
        created = self.delete_later(self.create(crd))
        spec = crd["spec"]
        for version in (version["name"] for version in spec["versions"] if version["served"]):
            eventually(functools.partial(self._serves, f"{spec['group']}/{version}", spec["names"]["kind"]))
        return self.get(created)

    def kubeconfig_for(self, user=None, *, namespace=None, **connection):
        """Write a kubeconfig and return its path.

        `user` is a kubeconfig's user entry, by default the administrator's. Other keywords override the cluster
        entry, as in `server=...` or `tls_server_name=...`; None removes a key.
        """
        ours = self._flat_kubeconfig
        cluster = ours["clusters"][0]["cluster"] | {key.replace("_", "-"): value for key, value in connection.items()}
        context = {"cluster": "test", "user": "test", "namespace": namespace or self.namespace}
        return write_kubeconfig(
            self.folder / unique("kubeconfig"),
            {key: value for key, value in cluster.items() if value is not None},
            ours["users"][0]["user"] if user is None else user,
            context,
        )

    def account(self, rules, *, cluster_rules=()):
        """The kubeconfig of a new account with RBAC `rules` in the current namespace and `cluster_rules` everywhere."""
        return self.kubeconfig_for({"token": self.account_token(rules, cluster_rules=cluster_rules)})

    def account_token(self, rules, *, cluster_rules=()):
        account = self.create(ref("v1", "ServiceAccount", unique("account")))
        user = f"system:serviceaccount:{self.namespace}:{account['metadata']['name']}"
        self.grant(user, rules, cluster_rules=cluster_rules)
        return self.request("POST", self.path(account, "token"), {"spec": {}})["status"]["token"]

    def grant(self, user, rules, *, cluster_rules=()):
        """Bind rules to a user, and wait until the authorizer knows."""
        for kind, granted, namespace in (("Role", rules, self.namespace), ("ClusterRole", cluster_rules, None)):
            if not granted:
                continue
            name = unique("grant")
            binding = ref(f"{RBAC}/v1", f"{kind}Binding", name, namespace) | {
                "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
                "subjects": [{"apiGroup": RBAC, "kind": "User", "name": user}],
            }
            self.delete_later(self.create(ref(f"{RBAC}/v1", kind, name, namespace) | {"rules": list(granted)}))
            self.delete_later(self.create(binding))
            eventually(functools.partial(self._allows, user, granted[0], namespace), f"{user} to be authorized")

    @functools.cached_property
    def _flat_kubeconfig(self):
        view = ["config", "view", "--minify", "--flatten", "--output=json", f"--kubeconfig={self.kubeconfig}"]
        return json.loads(subprocess.run([tool("kubectl"), *view], capture_output=True, check=True).stdout)

    def _await_namespace(self, name):
        self.wait_for(ref("v1", "ServiceAccount", "default", name))  # no pod is admitted before it exists

    def _serves(self, api_version, kind):
        with contextlib.suppress(ApiError):
            self.list(api_version, kind)
            return True
        return False

    def _allows(self, user, rule, namespace):
        if "resources" in rule:
            resource, _, subresource = rule["resources"][0].partition("/")
            asked = {"group": rule["apiGroups"][0], "resource": resource, "subresource": subresource}
            asked |= {"namespace": namespace or "", "name": rule.get("resourceNames", [""])[0]}
            spec = {"resourceAttributes": asked | {"verb": rule["verbs"][0]}}
        else:
            spec = {"nonResourceAttributes": {"path": rule["nonResourceURLs"][0], "verb": rule["verbs"][0]}}
        review = ref("authorization.k8s.io/v1", "SubjectAccessReview") | {"spec": spec | {"user": user}}
        return self.create(review)["status"]["allowed"]


def write_kubeconfig(path, cluster, user, context=None):
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": context or {"cluster": "test", "user": "test"}}],
    }
    path.write_text(json.dumps(document, indent=2))
    return path
