// The program of shop.py, and a driver for it: shop.js PROJECT_FOLDER STACK up|preview SETTINGS_AS_JSON

import * as k8s from "@pulumi/kubernetes";
import { LocalWorkspace, Stack } from "@pulumi/pulumi/automation";

function shop({ greeting, folder, kubeconfig, namespace, group, repository, username, password }: Record<string, string>) {
    const provider = new k8s.Provider("explicit", {
        kubeconfig,
        context: "test",
        namespace,
        clusterIdentifier: "shop",
        enableConfigMapMutable: true,
        enableSecretMutable: true,
        enablePatchForce: false,
        enableServerSideApply: true,
        upsertExistingObjects: false,
        deleteUnreachable: false,
        skipUpdateUnreachable: false,
        suppressDeprecationWarnings: true,
        suppressHelmHookWarnings: true,
        kubeClientSettings: { qps: 50, burst: 120, timeout: 30 },
        helmReleaseSettings: {
            driver: "configmap",
            repositoryConfigPath: `${folder}/repositories.yaml`,
            repositoryCache: `${folder}/cache`,
        },
    });
    const there = { provider }, data = { greeting }, core = k8s.core.v1;

    const page = new core.ConfigMap("page", { data });
    new core.ConfigMap("mutable", { metadata: { name: "mutable" }, data }, there);
    new core.Secret("login", { metadata: { name: "login" }, stringData: data });
    const pod = {
        containers: [{ name: "app", image: "example.invalid/app:1", resources: { requests: { cpu: "0.5" } } }],
        volumes: [{ name: "page", configMap: { name: page.metadata.name } }],
    };
    const template = { metadata: { labels: { app: "web" } }, spec: pod };
    const spec = { selector: { matchLabels: { app: "web" } }, template };
    new k8s.apps.v1.Deployment("web", { metadata: { name: "web" }, spec });
    new core.ConfigMapPatch("patched", { metadata: { name: "patched" }, data });

    const { CustomResource, CustomResourcePatch } = k8s.apiextensions;
    const type = { apiVersion: `${group}/v1`, kind: "Widget" };
    const widget = (name: string) => ({ ...type, metadata: { name }, spec: data });
    new CustomResource("made", widget("made"));
    new CustomResource("imported", widget("imported"), { import: `${namespace}/imported` });
    new CustomResourcePatch("theirs", widget("theirs"));
    new CustomResource("spelt", { apiVersion: "core/v1", kind: "ServiceAccount", metadata: { name: "spelt" } });
    const got = CustomResource.get("got", { ...type, id: `${namespace}/got` });
    const typed = core.ConfigMap.get("typed", `${namespace}/typed`);

    new k8s.yaml.v2.ConfigFile("file", { file: `${folder}/file.yaml` }, there);
    const listed = { apiVersion: "core/v1", kind: "ConfigMap", metadata: { name: "listed" }, data };
    new k8s.yaml.v2.ConfigGroup("group", { files: [`${folder}/group/*.yaml`], objs: [listed] }, there);
    new k8s.kustomize.v2.Directory("site", { directory: `${folder}/site` }, there);
    const chart = new k8s.helm.v4.Chart("chart", { chart: `${folder}/chart`, values: data }, there);

    const repositoryOpts = { repo: "shop", username, password };
    new k8s.helm.v3.Release("release", { name: "release", chart: "sample", repositoryOpts, values: data }, there);
    const noHooks = { disableWebhooks: true, disableCRDHooks: true };
    new k8s.helm.v3.Release("quiet", { name: "quiet", chart: `${folder}/chart`, values: data, ...noHooks }, there);

    const transformations = [(obj: any) => { obj.data = data; }];
    const old = new k8s.yaml.ConfigFile("old-file", { file: `${folder}/old-file.yaml`, transformations }, there);
    new k8s.yaml.ConfigGroup("old-group", { files: [`${folder}/old-group/*.yaml`], transformations }, there);
    new k8s.kustomize.Directory("old-site", { directory: `${folder}/old-site`, transformations }, there);
    const fetchOpts = { repo: repository, username, password };
    new k8s.helm.v3.Chart("old-chart", { chart: "sample", namespace, values: data, version: "1.0.0", fetchOpts }, there);

    return {
        got: got.id,
        typed: typed.data,
        children: chart.resources.apply(resources => resources.length),
        child: old.getResource("v1/ConfigMap", "old-file").metadata.namespace,
    };
}

async function drive(workDir: string, name: string, command: string, settings: string) {
    const stack = await Stack.select(name, await LocalWorkspace.create({ workDir }));
    const options = { program: async () => shop(JSON.parse(settings)), onOutput: console.log };
    await (command === "up" ? stack.up(options) : stack.preview({ ...options, expectNoChanges: true }));
}

const [workDir, name, command, settings] = process.argv.slice(2);
drive(workDir, name, command, settings);
