import pytest

from talm_py.api import failures
from talm_py.sim import lab as labs
from talm_py.yamltree import reader
from tests.sim import support

Fault, Code = labs.Fault, failures.Code
INSTALLER = "ghcr.io/siderolabs/installer:"


def holders(nodes):
    return ["192.0.2.100" in node.state().ips for node in nodes]


def test_a_cluster_is_ready_only_after_its_bootstrap(lab):
    first = lab.add(support.fixture("single-nic"), config=support.config())
    worker = lab.add(support.fixture("no-route"), config=support.config(role="worker"))
    assert [(node.state().stage, node.state().ready) for node in lab.nodes] == [
        ("booting", False),
        ("running", False),
    ]
    assert {service.id: service.healthy for service in support.call(first, "services")}["etcd"] is None
    with pytest.raises(failures.StatusError) as caught:
        support.call(worker, "bootstrap")
    assert caught.value.code is Code.FAILED_PRECONDITION

    support.call(first, "bootstrap")
    assert [(node.state().stage, node.state().ready) for node in lab.nodes] == [("running", True)] * 2
    status = support.call(first, "etcd_status")
    assert status.leader == status.member_id == support.call(first, "etcd_members")[0].id


def test_a_second_bootstrap_splits_the_cluster(lab):
    first, second = (
        lab.add(support.fixture(name), config=support.config()) for name in ("single-nic", "no-route")
    )
    support.call(first, "bootstrap")
    assert len(support.call(first, "etcd_members")) == 2
    late = lab.add(support.fixture("dual-stack"))
    late.inject(Fault.UNHEALTHY)
    support.call(late, "apply", support.config(), "auto")
    support.call(late, "bootstrap")
    late.heal()
    assert [len(support.call(node, "etcd_members")) for node in (second, late)] == [2, 1]


@pytest.mark.parametrize("version", ["v1.12", "v1.14"])
def test_the_kubeconfig(lab, version):
    node = lab.add(support.fixture("single-nic"), version=version, config=support.config(version))
    data = reader.load_data(support.call(node, "kubeconfig"), "kubeconfig")
    assert data["current-context"] == "admin@lab"
    assert data["clusters"][0]["cluster"] == {
        "server": "https://192.0.2.100:6443",
        "certificate-authority-data": support.secrets().get("certs.k8s.crt"),
    }


def test_the_vip_follows_the_leader_and_goes_with_the_quorum(lab):
    nodes = support.control_planes(lab)
    assert holders(nodes) == [True, False, False]
    before = support.call(nodes[0], "boot_id")
    support.call(nodes[0], "reboot")
    lab.settle()
    assert support.call(nodes[0], "boot_id") != before
    assert holders(nodes) == [False, True, False] and not lab.quorum_lost

    nodes[1].inject(Fault.DOWN)
    nodes[2].inject(Fault.UNHEALTHY)
    assert holders(nodes) == [False] * 3 and lab.quorum_lost
    assert support.call(nodes[0], "etcd_status").leader == 0
    assert not nodes[0].state().ready


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("tag", "fault", "version", "stage"),
    [
        ("v1.13.2", None, "v1.13.2", "running"),
        ("v1.13.2", Fault.ROLLBACK, "v1.12.6", "running"),
        ("v1.13.2", Fault.NEVER_RETURNS, "v1.13.2", "off"),
        ("v1.15.0", None, "v1.12.6", "running"),  # too far for the installer
        ("v1.11.6", None, "v1.12.6", "running"),  # it cannot read the stored config
    ],
)
def test_upgrades(lab, tag, fault, version, stage):
    first, node, _ = support.control_planes(lab, "v1.12.6")
    if fault:
        node.inject(fault)
    support.call(support.aim(node, via=[first]), "upgrade", INSTALLER + tag)
    lab.settle()
    assert (node.state().version, node.state().stage) == (version, stage)
    node.heal()
    lab.settle()
    assert node.state().ready and not lab.quorum_lost


def test_an_upgrade_is_refused_while_a_member_is_down(lab):
    first, second, _ = support.control_planes(lab)
    second.inject(Fault.DOWN)
    with pytest.raises(failures.StatusError, match="etcd member"):
        support.call(first, "upgrade", INSTALLER + "v1.13.2")
    support.call(first, "upgrade", INSTALLER + "v1.13.2", force=True)
    lab.settle()
    assert lab.quorum_lost


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("graceful", "reboot", "wipe", "expected"),
    [
        (True, True, ["STATE", "EPHEMERAL"], ("maintenance", "sda", 2)),
        (False, True, ["STATE", "EPHEMERAL"], ("maintenance", "sda", 3)),
        (True, True, ["EPHEMERAL"], ("running", "sda", 3)),
        (True, False, "system-disk", ("off", "", 2)),
    ],
)
def test_resets(lab, graceful, reboot, wipe, expected):
    first, _, node = support.control_planes(lab)
    support.call(node, "reset", graceful=graceful, reboot=reboot, wipe=wipe)
    lab.settle()
    assert (
        node.state().stage,
        node.state().system_disk,
        len(support.call(first, "etcd_members")),
    ) == expected


def test_a_fault_can_wait_for_a_call(lab):
    node = lab.add(support.fixture("single-nic"), config=support.config())
    node.inject(Fault.DOWN, on="ApplyConfiguration/no-reboot", skip=1)
    for mode in ("no-reboot", "auto", "no-reboot"):
        assert node.state().faults_struck == 0
        support.call(node, "apply", support.config(), mode)
    with pytest.raises(failures.ConnectError):
        support.call(node, "version")
