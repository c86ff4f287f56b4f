"""What takes time on a node, or fails after its reply."""

import asyncio

import pytest

from talm_py.api import events, failures, model, wire
from talm_py.machine import facts
from talm_py.sim import definitions, images, pods
from talm_py.sim import lab as labs
from tests.sim import support

Fault, Code = labs.Fault, failures.Code
SCHEMATIC = "0123456789abcdef" * 4
UNATTENDED = "kind: UnattendedInstallConfig, provisioning: {diskSelector: {match: 'disk.size > 1u * GB'}}"


def having(kind, name, **spec):
    base = support.fixture("single-nic")
    kept = [each for each in base.resources if each.kind != kind]
    return facts.Facts([*kept, *facts.Facts.of(kind, {name: spec}).resources], base.node)


def refusal(*arguments, **options):
    with pytest.raises(failures.StatusError) as caught:
        support.call(*arguments, **options)
    return caught.value.code, caught.value.raw


@pytest.mark.parametrize(
    ("version", "change", "stage", "status"),
    [
        ("v1.13", {}, "installing", {}),
        ("v1.14", {"machine": "install: null", "extra": UNATTENDED}, "booting", {"phase": "installing"}),
    ],
)
def test_from_v1_13_the_api_answers_during_the_install(lab, version, change, stage, status):
    node = lab.add(support.fixture("single-nic"), version=version, install_time=3600)
    support.call(node, "apply", support.config(version, **change), "auto")
    assert support.call(node, "get", *wire.MACHINE_STATUS).spec["stage"] == stage
    assert node.facts().spec(definitions.UNATTENDED_INSTALL) == status
    assert refusal(node, "bootstrap") == (Code.FAILED_PRECONDITION, "bootstrap is not available yet")


def test_a_disk_image_skips_the_install_and_its_reboot(lab):
    node = lab.add(having(facts.SYSTEM_DISK, "system-disk", diskID="sda"), install_time=3600)
    support.call(node, "apply", support.config(), "auto")
    lab.settle()
    support.call(node, "bootstrap")
    assert node.state().boots == 1


def test_a_container_has_no_install_reboot_or_upgrade(lab):
    container = having(facts.PLATFORM, "platformmetadata", platform="container")
    node = lab.add(container, config=support.config(machine="install: null"))
    refused = Code.FAILED_PRECONDITION, "method is not supported in container mode"
    assert refusal(node, "reboot") == refusal(node, "upgrade", "r.example/i:v1.12.9") == refused
    assert (node.state().system_disk, node.state().maintenance) == ("", False)


@pytest.mark.parametrize(
    ("image", "platform", "signed"),
    [
        (f"factory.talos.dev/installer/{SCHEMATIC}:v1.12.6", "metal", False),
        (f"factory.talos.dev/installer-secureboot/{SCHEMATIC}:v1.12.6", "metal", True),
        (f"factory.talos.dev/digital-ocean-installer-secureboot/{SCHEMATIC}:v1.12.6", "digital-ocean", True),
        ("ghcr.io/siderolabs/installer:v1.12.6", "metal", False),
        ("r.example/mine:v1.12.6", "", True),
    ],
)
def test_what_an_installers_name_tells(image, platform, signed):
    assert images.read(image)[1:3] == (platform, signed)


def test_a_node_comes_back_as_its_installers_platform_or_not_at_all(lab):
    cloud = lab.add(having(facts.PLATFORM, "platformmetadata", platform="hcloud"), config=support.config())
    secure = lab.add(having(facts.SECURITY, "securitystate", secureBoot=True), config=support.config())
    assert cloud.facts().platform == "hcloud"
    for node in (cloud, secure):
        support.call(node, "upgrade", f"factory.talos.dev/installer/{SCHEMATIC}:v1.12.9", force=True)
    lab.settle()
    assert (cloud.facts().platform, secure.state().stage) == ("metal", "off")


def test_a_sequences_events_carry_its_actor_and_end_with_the_api(lab):
    node = lab.add(support.fixture("single-nic"), config=support.config())

    async def collect():
        async with events.subscribe(support.aim(node), 30) as queue:
            actor = await asyncio.to_thread(support.call, node, "reboot")
            seen = []
            while event := await queue.get():
                seen.append(event)
            assert {event.actor for event in seen} == {actor}
        return seen

    seen = asyncio.run(collect())
    assert [(event.name, event.action) for event in (seen[0], seen[-1])] == [
        ("reboot", "start"),
        ("stopAllServices", "start"),
    ]
    lab.settle()
    node.inject(Fault.SEQUENCE_FAILS)
    *_, stop, error = asyncio.run(collect())
    assert (stop.kind, stop.action, error.failure) == ("sequence", "stop", model.Failure.FATAL)


def test_pod_status_lags_and_a_node_with_a_broken_pod_stays_ready_meanwhile(lab):
    node = lab.add(support.fixture("single-nic"), config=support.config())
    support.call(node, "bootstrap")
    lab.settle()
    lab.cluster.bad_flags.add("oops")
    config = support.config().replace(b"  apiServer:\n", b"  apiServer:\n    extraArgs: {oops: x}\n")
    before, machine = node.facts(), lab.cluster.machines[0]
    machine.pods._delay = 3600
    support.call(node, "apply", config, "no-reboot")
    after = node.facts()
    assert after.specs(pods.STATUSES) == before.specs(pods.STATUSES) != {} and node.state().ready
    versions = [
        pod["metadata"]["annotations"]["talos.dev/config-version"] for pod in after.specs(pods.PODS).values()
    ]
    assert versions == ["2", "1", "1"]
    lab.do(machine.pods._refresh)
    [unmet] = node.facts().spec(definitions.MACHINE_STATUS)["status"]["unmetConditions"]
    assert unmet["name"] == "staticPods" and "kube-apiserver" in unmet["reason"]


def test_etcd_calls_hang_until_it_serves(lab):
    node = lab.add(support.fixture("single-nic"), config=support.config())
    assert not support.call(node, "has_etcd_data")
    with pytest.raises(failures.NoReplyError) as caught:
        support.call(support.aim(node, timeout=0.5), "etcd_members")
    assert caught.value.timed_out
    support.call(node, "bootstrap")
    assert support.call(node, "has_etcd_data") and support.call(node, "etcd_members")


@pytest.mark.parametrize(
    ("version", "label", "words"),
    [
        ("v1.12", "ETCD", "is not located"),
        ("v1.14", "ETCD", "resides on volume"),
        ("v1.14", "X", "failed to get"),
    ],
)
def test_a_reset_refuses_a_label_that_is_no_partition(lab, version, label, words):
    node = lab.add(support.fixture("single-nic"), version=version, config=support.config(version))
    assert words in refusal(node, "reset", graceful=False, reboot=True, wipe=[label])[1]


@pytest.mark.parametrize(
    ("setting", "reboots"),
    [
        ("files: []", True),
        ("env: {}", True),
        ("udev: {}", True),
        ("files: null", False),
        ("sysctls: {}", False),
    ],
)
def test_the_reboot_check_tells_an_empty_value_from_none_as_go_does(lab, setting, reboots):
    node = lab.add(support.fixture("single-nic"), config=support.config())
    used = support.call(node, "apply", support.config(machine=setting), "auto", dry_run=True).mode
    assert (used is model.Mode.REBOOT) == reboots
