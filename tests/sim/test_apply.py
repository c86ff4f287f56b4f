import pytest

from talm_py import errors
from talm_py.api import failures, model
from talm_py.machine import facts
from talm_py.sim import lab as labs
from talm_py.sim import listener
from tests.sim import support

Code, Mode = failures.Code, model.Mode
LIVE = "nodeLabels: {rack: a}"
AT_BOOT = "env: {PASSWORD: hunter2}"


def configured(lab, version="v1.12", **options):
    return lab.add(support.fixture("single-nic"), version=version, config=support.config(version), **options)


def refusal(node, *args, **arguments):
    with pytest.raises(failures.StatusError) as caught:
        support.call(node, *args, **arguments)
    return caught.value


@pytest.mark.parametrize("address", ["0.0.0.0:0", "192.0.2.1:0", "[::]:0", "example.org:0"])
def test_only_loopback_is_a_listen_address(address):
    with pytest.raises(errors.TalmError, match="not a loopback address"):
        listener.loopback(address)


def test_a_taken_port_is_an_error(lab):
    first = lab.add(support.fixture("single-nic"))
    with pytest.raises(errors.TalmError, match="already in use"):
        lab.add(support.fixture("single-nic"), listen=first.address)


@pytest.mark.parametrize(
    ("version", "reported", "services"),
    [
        ("v1.9.6", None, Code.UNIMPLEMENTED),
        ("v1.12.6", "v1.12.6", Code.UNIMPLEMENTED),
        ("v1.13.2", "v1.13.2", None),
    ],
)
def test_maintenance_mode_by_release(lab, version, reported, services):
    node = lab.add(support.fixture("single-nic"), version=version)
    assert support.call(node, "version") == reported
    assert refusal(node, "machine_config").code is Code.PERMISSION_DENIED
    assert refusal(node, "reboot").code is (services or Code.PERMISSION_DENIED)
    if services:
        assert refusal(node, "services").code is services
        assert refusal(node, "apply", support.config(version), "staged").code is Code.UNIMPLEMENTED
    else:
        assert "apid" in [service.id for service in support.call(node, "services")]


@pytest.mark.parametrize(
    ("version", "config", "code", "text"),
    [
        ("v1.11", {"version": "v1.12", "kubernetes": "1.34.1"}, Code.UNKNOWN, "HostnameConfig"),
        ("v1.13", {"version": "v1.14", "kubernetes": "1.36.1"}, Code.INVALID_ARGUMENT, "KubeletConfig"),
        ("v1.12", {"machine": "network: {hostname: a}"}, Code.INVALID_ARGUMENT, "hostname"),
        ("v1.12", {"kubernetes": "1.36.0"}, Code.INVALID_ARGUMENT, "not Kubernetes 1.30 to 1.35"),
        (
            "v1.14",
            {"version": "v1.14", "kubernetes": "1.31.0"},
            Code.INVALID_ARGUMENT,
            "not Kubernetes 1.32 to 1.37",
        ),
        ("v1.12", {"machine": "install: {diskSelector: {size: '> 1PB'}}"}, Code.INVALID_ARGUMENT, "no disk"),
    ],
)
def test_a_release_rejects_what_it_cannot_run(lab, version, config, code, text):
    node = lab.add(support.fixture("single-nic"), version=version)
    error = refusal(node, "apply", support.config(**config), "auto")
    assert error.code is code and text in str(error)
    assert node.state().maintenance and not node.state().received


def test_kubernetes_is_unchecked_before_v1_11(lab):
    node = lab.add(support.fixture("single-nic"), version="v1.10")
    support.call(node, "apply", support.config("v1.10", kubernetes="1.99.0"), "auto")
    assert not node.state().maintenance


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("version", "change", "disk"),
    [
        ("v1.12", {"disk": "/dev/sdc"}, "sdc"),
        ("v1.12", {"machine": "install: {diskSelector: {serial: '*0002', type: ssd}}"}, "sdb"),
        (
            "v1.14",
            {
                "machine": "install: null",
                "extra": "kind: UnattendedInstallConfig, provisioning: {diskSelector:"
                """ {match: 'disk.size > 100u * GB && !disk.readonly && glob("naa.*2", disk.wwid)'}}""",
            },
            "sdb",
        ),
        ("v1.12", {"disk": "/dev/vda"}, ""),
    ],
)
def test_the_install_disk(lab, version, change, disk):
    node = lab.add(support.fixture("multi-nic"), version=version)
    support.call(node, "apply", support.config(version, **change), "auto")
    assert node.facts().spec(facts.SYSTEM_DISK).get("diskID", "") == disk
    assert node.state().maintenance == (not disk)


def test_a_slow_install_takes_the_api_away():
    with labs.running(pace=3600) as lab:
        node = lab.add(support.fixture("single-nic"), install_time=3600)
        support.call(node, "apply", support.config(), "auto")
        assert (node.state().stage, node.state().busy) == ("installing", True)
        with pytest.raises(failures.ConnectError):
            support.call(node, "version")


def test_a_try_in_new_maintenance_mode_stores_nothing(lab):
    node = lab.add(support.fixture("single-nic"), version="v1.13")
    assert support.call(node, "apply", support.config("v1.13"), "try").mode is Mode.TRY
    assert (node.state().maintenance, node.state().stored) == (False, None)
    node.expire_try()
    assert support.call(node, "version") and node.state().stage == "maintenance"


def test_a_try_in_old_maintenance_mode_is_permanent(lab):
    node = lab.add(support.fixture("single-nic"), version="v1.12")
    assert support.call(node, "apply", support.config(), "try").mode is None
    assert node.state().stored == support.config() and not node.state().try_pending


@pytest.mark.parametrize(
    ("version", "change", "mode", "used"),
    [
        ("v1.12", LIVE, "auto", Mode.NO_REBOOT),
        ("v1.12", AT_BOOT, "auto", Mode.REBOOT),
        ("v1.12", LIVE, "reboot", Mode.REBOOT),
        ("v1.13", AT_BOOT, "no-reboot", Code.INVALID_ARGUMENT),
        ("v1.13", AT_BOOT, "try", Code.INVALID_ARGUMENT),
        ("v1.14", AT_BOOT, "auto", Mode.NO_REBOOT),
        ("v1.14", LIVE, "reboot", Code.UNIMPLEMENTED),
    ],
)
def test_modes_by_release(lab, version, change, mode, used):
    node = configured(lab, version)
    before, data = node.state(), support.config(version, machine=change)
    if isinstance(used, Code):
        assert refusal(node, "apply", data, mode).code is used
        data = before.active
    else:
        assert support.call(node, "apply", data, mode).mode is used
    lab.settle()
    assert (node.state().active, node.state().boots) == (data, before.boots + (used is Mode.REBOOT))


def test_replies_hold_unredacted_diffs_and_our_errors_do_not(lab):
    node, data = configured(lab), support.config(machine=AT_BOOT)
    dry = support.call(node, "apply", data, "auto", dry_run=True)
    assert dry.mode is Mode.REBOOT and "hunter2" in dry.details and "hunter2" not in repr(dry)
    error = refusal(node, "apply", data, "no-reboot")
    assert "hunter2" in error.raw and "hunter2" not in f"{error} {error!r}"
    assert "No changes." in support.call(node, "apply", support.config(), "auto", dry_run=True).details
    assert not node.state().received


def test_a_staged_config_waits_for_the_next_boot(lab):
    node, data = configured(lab), support.config(machine=AT_BOOT)
    assert support.call(node, "machine_config", "persistent") is None
    support.call(node, "apply", data, "staged")
    assert support.call(node, "machine_config", "persistent") == data.decode()
    assert support.call(node, "machine_config") == support.config().decode()
    support.call(node, "reboot")
    lab.settle()
    assert support.call(node, "machine_config") == data.decode()


def test_a_try_runs_out_by_itself(lab):
    node = configured(lab)
    support.call(node, "apply", support.config(machine=LIVE), "try", try_timeout=0.01)
    node.wait(lambda state: not state.try_pending)
    assert node.state().active == support.config()


@pytest.mark.parametrize(
    ("then", "active", "stored"),
    [
        (None, "old", "old"),
        (("trial", "no-reboot"), "trial", "trial"),
        (("trial", "try", True), "old", "old"),
        (("trial", "auto", True), "trial", "old"),  # a dry run cancels the revert
        (("other", "try"), "trial", "old"),  # a second try reverts to the first
    ],
)
def test_what_follows_a_try(lab, then, active, stored):
    node = configured(lab)
    configs = {"old": support.config(), "trial": support.config(machine=LIVE)}
    configs["other"] = support.config(machine="nodeLabels: {rack: b}")
    support.call(node, "apply", configs["trial"], "try")
    if then:
        support.call(node, "apply", configs[then[0]], *then[1:])
    node.expire_try()
    assert (node.state().active, node.state().stored) == (configs[active], configs[stored])


def test_even_an_invalid_config_cancels_the_revert(lab):
    node = configured(lab)
    support.call(node, "apply", support.config(machine=LIVE), "try")
    assert refusal(node, "apply", b"\xff", "auto").code is Code.INVALID_ARGUMENT
    assert not node.state().try_pending


def test_a_config_without_v1alpha1(lab):
    partial = b"apiVersion: v1alpha1\nkind: HostnameConfig\nhostname: early\n"
    assert refusal(configured(lab), "apply", partial, "auto").code is Code.INVALID_ARGUMENT
    fresh = lab.add(support.fixture("single-nic"))
    support.call(fresh, "apply", partial, "auto")
    assert (fresh.state().maintenance, fresh.state().hostname) == (True, "early")


def test_a_worker_needs_someone_to_sign_its_certificate(lab):
    worker = lab.add(support.fixture("no-route"), config=support.config(role="worker"))
    with pytest.raises(failures.ConnectError):
        support.call(worker, "version")
    control_plane = configured(lab)
    control_plane.inject(labs.Fault.DOWN)
    assert support.call(worker, "version") == "v1.12.6"


@pytest.mark.parametrize(("cluster", "signs"), [("lab", True), ("other", False)])
def test_secrets_sign_only_for_their_own_cluster(cluster, signs):
    with labs.running(secrets=support.secrets(cluster)) as lab:
        worker = lab.add(support.fixture("no-route"), config=support.config(role="worker"))
        assert bool(worker.fingerprint) == signs
