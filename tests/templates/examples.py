"""Templates for the tests, and a short way from one to its tasks."""

from pathlib import Path

from jobtui.services.cluster.connection import Cluster
from jobtui.services.plan import compose

ALIGN = """\
# Ask the lab before you change the reference.
description: Align a sample sheet
ask:
  sheet: {type: table, columns: [sample, reads], help: One row for each sample}
  genome:
    choices:
      hg38: {resources: {memory: 200M}} # the larger one
      mm39: {resources.memory: 100M}
    default: hg38
  threads: {type: integer, min: 1, max: 16, default: 1}
command: echo align --threads {threads} {genome} {reads} --out {sample}.bam
resources: {cpus: "{threads}", time: 10m}
"""
SHEET = "sample,reads\nS1,a.fq\nS2,b.fq\n"


def source_of(text, changes=None, **answers):
    Path("t.yaml").write_text(text)
    return compose.open_source("t.yaml", Cluster.named("local"), changes or {}, answers)


def plan_of(text, **answers):
    return compose.checked_plan(source_of(text, **answers), Cluster.named("local"))[0]


def tasks_of(text, **answers):
    """By step, each task's parameters."""
    return {step.name: [step.tasks.params(n) for n in range(step.count)] for step in plan_of(text, **answers).steps}
