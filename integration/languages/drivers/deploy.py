"""Deploy a Python program inline: deploy.py PACKAGES PROGRAM PROJECT_FOLDER STACK"""

import runpy
import sys

from pulumi import automation

packages, program, project, stack = sys.argv[1:]
sys.path.insert(0, packages)


def run_program():
    runpy.run_path(program)


automation.Stack.select(stack, automation.LocalWorkspace(work_dir=project)).up(program=run_program, on_output=print)
