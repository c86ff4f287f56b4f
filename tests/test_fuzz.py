"""Seeded mutations of good input: each parser gives a result or a TalmError, never a traceback.

TALM_FUZZ_CASES sets the number of cases for each.
"""

import os
import random

import pytest

from talm_py import errors
from talm_py.actions import machineconfig
from talm_py.discovery import baseline, profile, record
from talm_py.discovery import node as template_node
from talm_py.machine import facts, lint, model
from talm_py.project import chartfile, nodefile, setflags
from talm_py.talos import config, contract, schema, validation
from talm_py.yamltree import nodes
from tests import judges
from tests.discovery.made_up import Node

CASES = int(os.environ.get("TALM_FUZZ_CASES", "300"))
PIECES = [
    *"[]{},:=\"'\\#&*!|>-.\n\t 0é\0",
    "null",
    "true",
    "[]",
    "{}",
    "{a: b}",
    "[1]",
    "-1",
    "1e999",
    ".nan",
    "0x",
    "9" * 30,
]
PIECES += [
    "$patch: delete",
    "$patch: replace",
    "<<: ",
    "---\n",
    "!!int ",
    "!!binary ",
    "!ref ",
    "&a ",
    "*a",
    "\r\n",
    "\ufeff",
]
CONFIG = """\
version: v1alpha1
machine:
  type: controlplane
  certSANs: [a]
  kubelet:
    extraConfig: {a: {b: 1}}
  files:
    - {path: /var/a, op: create, permissions: 0o644}
  network:
    interfaces:
      - interface: eth0
        addresses: [192.0.2.4/24]
        vip: {ip: 192.0.2.9}
        vlans:
          - vlanId: 5
  time:
    bootTimeout: 90s
cluster:
  controlPlane:
    endpoint: https://a:6443
---
apiVersion: v1alpha1
kind: UserVolumeConfig
name: data
provisioning:
  maxSize: 10GiB
"""
FACTS = (
    Node().uplink().link("eth1", master="bond0").link("bond0", "bond", bondMaster={"mode": "802.3ad", "miimon": 100})
    .vlan("bond0", 7, master="br0").link("br0", "bridge", bridgeMaster={"stp": {"enabled": True}})
    .add("SystemDisks.block", "system-disk", {"diskID": "sda"}, "runtime").running(CONFIG).text()
)  # fmt: skip
SCHEMA = schema.Schema(contract.parse("v1.12"))


def mutated(text, rng):
    for _ in range(rng.randint(1, 2)):
        lines = text.split("\n")
        at = rng.randrange(len(lines))
        if rng.random() < 0.6 and ":" in lines[at] and len(lines) > 3:
            lines[at] = f"{lines[at].partition(':')[0]}: {rng.choice(PIECES)}"
        else:
            cut = rng.randint(0, len(lines[at]))
            lines[at] = lines[at][:cut] + rng.choice(PIECES) + lines[at][cut + rng.randint(0, 3) :]
        text = "\n".join(lines)
    return text


def node_file(text):
    parsed = nodefile.parse(text, "a.yaml")
    assert nodefile.parse(parsed.with_generated("a: 1\n").text(), "a.yaml").own == parsed.own
    parsed.body_documents(comments=True), parsed.own_documents()


def set_flag(form):
    def parse(text):
        tree = None
        for path, value in setflags.parse(form, text, errors.Location(form), str):
            tree = setflags.assign(tree, path, nodes.build(value, nodes.Source(form)))

    return parse


def merged(text):
    result = machineconfig.run(
        machineconfig.Text("base", CONFIG.partition("---")[0]), [machineconfig.Text("patch", text)], SCHEMA
    )
    loaded = config.load(result.text, "result", SCHEMA)
    validation.validate(loaded), lint.check(model.resolve(loaded))


def described(text):
    seen = profile.read(facts.parse(text, "facts"))
    seen = profile.read(facts.parse(record.to_facts(baseline.choose(seen, None), {}).dump(), "recorded"))
    baseline.choose(seen, seen)
    values = nodes.build_map({"network": {"preserveExisting": True}}, nodes.Source("values"))
    for release in ("v1.11", "v1.12"):
        node = template_node.Node(seen, values, contract.parse(release), [])
        node.hostname, node.network("controlplane"), list(map(str, node.disks))


TARGETS = {
    "modeline": (
        node_file,
        f"# a\n"
        f'# talm: nodes=["a","b"], sets=[]\n'
        f"# talm-py: generated; digest {'0' * 16}\n"
        f"a: 1\n"
        f"---\n"
        f"{nodefile.OWN_MARKER}\n"
        f"b: 1\n",
    ),
    "set": (set_flag("--set"), r"a.b[1].c=1,d={x,y},e=a\,b"),
    "set-json": (set_flag("--set-json"), 'a.b={"c":[1]},d="x"'),
    "merge": (merged, CONFIG),
    "json6902": (
        merged,
        "- op: add\n"
        "  path: /machine/certSANs/0\n"
        "  value: b\n"
        "- op: move\n"
        "  from: /machine/time\n"
        "  path: /machine/time\n",
    ),
    "facts": (described, FACTS),
    "chart": (
        lambda text: chartfile.parse(text).for_templates(),
        (judges.ROOT / "presets/generic/Chart.yaml").read_text(),
    ),
}


@pytest.mark.sampled
@pytest.mark.parametrize("name", TARGETS)
def test_no_traceback(name):
    parse, good = TARGETS[name]
    parse(good)
    rng, refused = random.Random(name), 0
    for _ in range(CASES):
        text = mutated(good, rng)
        try:
            parse(text)
        except errors.TalmError:
            refused += 1
        except Exception as error:
            error.add_note(
                f"lines that differ: {[line for line in text.splitlines() if line not in good.splitlines()]}"
            )
            raise
    assert 0 < refused < CASES
