import base64
import random

import pytest

from talm_py.actions.migrate.proof import compare, effective, effective_links
from talm_py.machine import facts
from talm_py.talos import validation
from talm_py.yamltree import writer
from tests import harness, judges
from tests.actions.migrate.helpers import loaded, migrated

KEY = base64.b64encode(bytes(range(32))).decode()
NICS = {f"eth{n}": {"permanentAddr": f"02:00:00:00:00:0{n}", "busPath": f"0000:0{n}:00.0"} for n in range(6)}
NODE = facts.Facts.of(facts.LINKS, {name: {"type": "ether", **nic} for name, nic in NICS.items()})


def some(rng, **choices):
    return {key: value for key, value in choices.items() if rng.random() < 0.5}


def addressing(rng, n):
    routes = [
        {"network": "0.0.0.0/0", "gateway": f"10.{n}.0.1", **some(rng, metric=n + 5)},
        {"network": f"172.16.{n}.0/24"},
    ]
    options = some(rng, routeMetric=200, ipv6=True, duidv6="000300010200000000aa")
    optional = some(rng, routes=routes, mtu=1400, dhcp=True, dhcpOptions=options)
    return {
        "addresses": [f"10.{n}.0.2/24", *rng.sample([f"10.{n}.9.9", f"2001:db8:{n}::2/64"], 1)],
        **optional,
    }


def legacy_patch(rng, role):
    bond = {
        "mode": "802.3ad",
        "miimon": 100,
        **some(rng, updelay=200, lacpRate="fast", resendIgmp=2, peerNotifyDelay=100),
    }
    members = rng.choice(
        [{"interfaces": ["eth1", "eth2"]}, {"deviceSelectors": [NICS["eth1"], NICS["eth2"]]}]
    )
    peer = {
        "publicKey": KEY,
        "allowedIPs": ["10.99.0.0/24"],
        "endpoint": rng.choice(["192.0.2.7:51820", "vpn.lan:51820"]),
    }
    others = [
        {"interface": "bond0", "bond": bond | members, "vlans": [{"vlanId": 7, **addressing(rng, 7)}]},
        {"interface": "br0", "bridge": {"interfaces": ["eth3"], **some(rng, stp={"enabled": True})}},
        {"deviceSelector": {"busPath": "0000:04:*"}},
        {"interface": "wg0", "wireguard": {"privateKey": KEY, "peers": [peer]}},
        {"interface": "dummy0", "dummy": True},
    ]
    first = {"interface": "eth0", **(some(rng, vip={"ip": "10.0.0.100"}) if role == "controlplane" else {})}
    entries = [
        entry | addressing(rng, n) for n, entry in enumerate([first, *rng.sample(others, rng.randrange(6))])
    ]
    network = some(
        rng,
        hostname="n1",
        nameservers=["192.0.2.53"],
        searchDomains=["lan"],
        disableSearchDomain=True,
        extraHostEntries=[{"ip": "192.0.2.9", "aliases": [name]} for name in "ab"],
        kubespan={"enabled": True, "mtu": 1400},
    )
    mirror = {"endpoints": ["https://m.lan"], **some(rng, overridePath=True, skipFallback=True)}
    mount = {"destination": "/var/x", "source": "/var/x", "type": "bind"}
    machine = some(
        rng,
        time=some(rng, servers=rng.choice([["ntp.lan"], ["/dev/ptp0"]]), bootTimeout="90s", disabled=False),
        registries={
            "mirrors": {"docker.io": mirror},
            "config": {
                "m.lan": {"auth": {"username": "u", "password": "p"}, "tls": {"insecureSkipVerify": True}}
            },
        },
        kubelet=some(
            rng,
            extraArgs={"v": "2"},
            extraConfig={"maxPods": 200},
            nodeIP={"validSubnets": ["10.0.0.0/24"]},
            extraMounts=[mount],
            registerWithFQDN=True,
        ),
        install=some(
            rng,
            wipe=True,
            diskSelector={"size": ">= 10GB", "type": "nvme", "model": "X*"},
            extraKernelArgs=["quiet"],
        ),
        features=some(rng, kubePrism={"enabled": False}, hostDNS={"resolveMemberNames": True}),
        files=[
            {"path": "/etc/nfsmount.conf", "op": "overwrite", "content": "a", **some(rng, permissions=0o600)},
            {"path": "/var/a", "op": "create", "content": "b", "permissions": 0o644},
        ],
        seccompProfiles=[{"name": "audit.json", "value": {"defaultAction": "SCMP_ACT_LOG"}}],
        nodeLabels={"zone": "a"},
        nodeTaints={"slow": "yes:NoSchedule"},
        sysctls={"vm.swappiness": "1"},
        env={"http_proxy": "http://p.lan"},
        kernel={"modules": [{"name": "zfs"}]},
        pods=[{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}}],
        systemDiskEncryption={"state": {"provider": "luks2", "keys": [{"nodeID": {}, "slot": 0}]}},
    )
    oidc = {"oidc-issuer-url": "https://id.lan", "oidc-client-id": "k"} | some(
        rng, **{"oidc-username-claim": "email", "oidc-groups-claim": "g", "oidc-required-claim": "a=b"}
    )
    webhook = {"timeout": "3s", "connectionInfo": {"type": "InClusterConfig"}}
    hook = {"type": "Webhook", "name": "hook", "webhook": webhook}
    cluster = some(
        rng,
        allowSchedulingOnControlPlanes=rng.random() < 0.5,
        network={
            "cni": rng.choice([{"name": "none"}, {"name": "custom", "urls": ["https://c.lan/cni.yaml"]}])
        },
        proxy=some(rng, disabled=True, mode="ipvs", extraArgs={"ipvs-strict-arp": "true", "v": "2"}),
        coreDNS={"disabled": True},
        discovery=some(rng, registries={"kubernetes": {"disabled": False}}),
        apiServer=some(
            rng,
            extraArgs=oidc,
            certSANs=["api.lan"],
            authorizationConfig=[hook],
            extraVolumes=[{"hostPath": "/var/a", "mountPath": "/a"}],
        ),
        controlPlane={"localAPIServerPort": 6444},
        scheduler={"extraArgs": {"v": "3"}},
        aescbcEncryptionSecret=KEY,
        extraManifests=["https://m.lan/a.yaml"],
        extraManifestHeaders={"Token": "t"},
        inlineManifests=[{"name": rng.choice(["ns", "Not A Name"]), "contents": "kind: Namespace\n"}],
    )
    if role == "controlplane":
        cluster["etcd"] = some(rng, advertisedSubnets=["10.0.0.0/24"], extraArgs={"election-timeout": "5000"})
    return {"machine": machine | {"network": network | {"interfaces": entries}}, "cluster": cluster}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    flags = ["--talos-version", "v1.11", "--kubernetes-version", "1.34.1", "--with-examples=false"]
    assert judges.talosctl("gen", "config", "c", harness.ENDPOINT, *flags, cwd=folder).returncode == 0
    return folder


@pytest.mark.sampled
@pytest.mark.parametrize("seed", range(15))
def test_a_generated_config_keeps_its_settings_and_is_valid(generated, tmp_path, seed):
    rng, role = random.Random(seed), ("controlplane", "controlplane", "worker")[seed % 3]
    patch = writer.dump_data(legacy_patch(rng, role))
    text = harness.run("machineconfig", "patch", generated / f"{role}.yaml", "-p", patch).out
    before = loaded(text, "v1.11")
    assert not validation.validate(before).errors
    for version in ("v1.12", ("v1.14", "v1.15")[seed % 2]):
        result = migrated(tmp_path, text, version)
        assert result.code == 0, result.err
        after = loaded(result.out, version)
        assert after.find("LinkConfig", "eth0")
        assert not validation.validate(after).errors
        found = compare.differences(effective.settings(before, NODE), effective.settings(after, NODE))
        unnamed = tuple(
            f"link.{nic}."
            for nic in NICS
            if effective.settings(before, NODE).get(f"link.{nic}.dhcp4.clientIdentifier") == "mac"
        )
        assert {each.setting for each in found if not each.setting.startswith(unnamed)} <= {
            effective_links.DEFAULT_DHCP
        }
        assert migrated(tmp_path, result.out, version).out == result.out
        if version == "v1.12":
            harness.Project(tmp_path / "project").talosctl_accepts(result.out)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("old", "new", "setting"),
    [
        ("name: key2", "name: key1", "etcdEncryption.secrets"),
        ("wipe: false", "wipe: null", "install.wipe"),
        ("issuerURL: https://", "issuerURL: https://x", "serviceAccount.issuer.issuerURL"),
        (
            "kind: EtcdMemberConfig",
            "kind: EtcdMemberConfig\nlistenSubnets: [10.0.0.0/8]",
            "etcd.listenSubnets",
        ),
        ("type: RBAC", "type: Node", "apiServer.authorizers"),
        (": NoSchedule", ": NoExecute", "node.taints.node-role.kubernetes.io/control-plane"),
        ("forwardKubeDNSToHost: true", "forwardKubeDNSToHost: false", "hostDNS.forwardKubeDNSToHost"),
    ],
)
def test_the_comparison_sees_each_trap(generated, tmp_path, old, new, setting):
    given = (generated / "controlplane.yaml").read_text()
    given = given.replace("        wipe: false", "        grubUseUKICmdline: true\n        wipe: false")
    text = migrated(tmp_path, given, "v1.15").out
    sides = (effective.settings(loaded(each, "v1.15")) for each in (text, text.replace(old, new)))
    assert [each.setting for each in compare.differences(*sides)] == [setting]


def test_a_config_that_lives_on_default_dhcp_keeps_its_interfaces(generated, tmp_path):
    patch = "machine: {network: {interfaces: [{interface: dummy0, dummy: true, addresses: [10.0.0.1/32]}]}}"
    text = harness.run("machineconfig", "patch", generated / "worker.yaml", "-p", patch).out
    result = migrated(tmp_path, text, "v1.12")
    assert "DummyLinkConfig" not in result.out
    assert "default DHCP" in result.err


def test_comments_tags_and_other_documents_stay(tmp_path):
    other = "---\n# mine\napiVersion:   v1alpha1\nkind: KmsgLogConfig\nname: 'a'\nurl: tcp://192.0.2.1:5\n"
    text = "machine:\n  time:\n    # ours\n    servers: !ref ntp  # two\n"
    text += "  network:\n    nameservers: [192.0.2.53] # lan\n"
    out = migrated(tmp_path, text + other, "v1.12").out
    assert "  # ours\n  servers: !ref ntp  # two\n" in out
    assert "nameservers:  # lan\n  - address: 192.0.2.53\n" in out
    assert out.endswith(other)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("machine: {registries: {config: {r: {tls: !ref tls}}}}\n", "hides the content"),
        ("machine: {network: {interfaces: [{interface: bond0, mtu: 9000}]}}\n", "what kind of link"),
    ],
)
def test_what_works_in_legacy_form_stays(tmp_path, text, name):
    result = migrated(tmp_path, text, "v1.12")
    assert result.out == text
    assert name in result.err


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("- {op: copy, from: /machine/token, path: /machine/network/hostname}\n", "JSON6902"),
        (
            "machine: {network: {interfaces: [{interface: eth0, $patch: delete}]}}\n",
            "machine.network.interfaces",
        ),
        ("cluster: {apiServer: {extraArgs: {oidc-ca-file: /a}}}\n", "oidc-ca-file"),
        ("machine: {netwrk: {}}\n", "unknown key"),
    ],
)
def test_a_patch_that_cannot_be_converted_is_refused(tmp_path, text, name):
    result = migrated(tmp_path, text, "v1.14")
    assert (result.code, result.out) == (1, "")
    assert "in.yaml:1" in result.err
    assert name in result.err


@pytest.mark.sampled
@pytest.mark.parametrize("seed", range(6))
def test_a_converted_patch_does_to_the_new_base_what_it_did_to_the_old(generated, tmp_path, seed):
    patch = writer.dump_data(legacy_patch(random.Random(100 + seed), "controlplane"))
    bases = generated / "controlplane.yaml", tmp_path / "base.yaml"
    bases[1].write_text(migrated(tmp_path, bases[0].read_text(), "v1.12").out)
    results = [
        judges.talosctl("machineconfig", "patch", base, "-p", text)
        for base, text in zip(bases, (patch, migrated(tmp_path, patch, "v1.12").out), strict=True)
    ]
    assert [each.returncode for each in results] == [0, 0], results[1].stderr
    found = compare.differences(*(effective.settings(loaded(each.stdout, "v1.12")) for each in results))
    assert {each.setting for each in found} <= {effective_links.DEFAULT_DHCP}


def test_a_hash_inside_a_value_is_no_comment(tmp_path):
    text = "cluster:\n  inlineManifests:\n    - name: a\n"
    text += "      contents: |  # ours\n        # theirs\n        b: 'é #'\n"
    out = migrated(tmp_path, text, "v1.14").out
    assert out.endswith("manifest: |  # ours\n  # theirs\n  b: 'é #'\n")


def test_a_padded_serial_is_matched_as_written(tmp_path):
    result = migrated(tmp_path, "machine: {install: {diskSelector: {serial: '  S1 '}}}\n", "v1.14")
    assert 'glob("  S1 ", disk.serial)' in result.out
