// Deploy the compiled example inline: deploy.js PROJECT_FOLDER STACK

const { LocalWorkspace, Stack } = require("@pulumi/pulumi/automation");

async function deploy(workDir, name) {
    const stack = await Stack.select(name, await LocalWorkspace.create({ workDir }));
    await stack.up({ program: async () => ({ ...require("./bin/index.js") }), onOutput: console.log });
}

deploy(...process.argv.slice(2));
