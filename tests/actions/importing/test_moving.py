"""`import --talhelper` and `--topf`. talosctl makes the configs that the tools would, from patches written by hand."""

import re
import shutil
import subprocess

import pytest

from talm_py.api import talosconfig
from talm_py.talos import bundle
from talm_py.yamltree import reader, writer
from tests import harness, judges
from tests.actions.importing import support
from tests.sim import support as sim

# The Image Factory's IDs for an empty schematic, and for iscsi-tools with util-linux-tools.
PLAIN = "factory.talos.dev/metal-installer/376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"
ISCSI = "factory.talos.dev/metal-installer/613e1592b2da41ae5e265e8789429f22e121aab91cb4deb6bc3c0b6262961245"
TALCONFIG = (
    f"clusterName: demo\ntalosVersion: VERSION\nkubernetesVersion: v1.33.2\nendpoint: {harness.ENDPOINT}\n"
)
TOPF = f"clusterName: demo\ntalosVersion: 1.12.6\nkubernetesVersion: 1.33.2\nclusterEndpoint: {harness.ENDPOINT}\n"
ONE_NODE = "nodes:\n- {hostname: cp1, ipAddress: 192.0.2.11, controlPlane: true, installDisk: /dev/sda}\n"
ONE_HOST = "nodes:\n- {host: cp1, ip: 192.0.2.11, role: control-plane, data: DATA}\n"
DISK = "machine: {install: {disk: /dev/sda}}\n"
HOSTNAME = 'apiVersion: v1alpha1\nkind: HostnameConfig\nauto: "off"\nhostname: {}\n'
SECRETS = writer.dump_data(bundle.generate(rsa_service_account=False).data)


def document(kind, fields):
    return f"{{apiVersion: v1alpha1, kind: {kind}, {fields}}}"


class Old(harness.Project):
    """The other tool's folder."""

    def talhelper(self, text, version="v1.12.6"):
        self.write("talconfig.yaml", TALCONFIG.replace("VERSION", version) + text)
        self.write("talsecret.yaml", SECRETS)

    def topf(self, text):
        self.write("topf.yaml", TOPF + text)
        self.write("secrets.yaml", SECRETS)
        self.write("all/00-disk.yaml", DISK)

    def generate(self, name, role, version, *patches):
        """Have talosctl write a node's config where the tool would."""
        path = support.generated(self.root.parent, "made", role, version, patches)
        self.write(name, path.read_text())
        path.unlink()
        secrets = "talsecret.yaml" if (self.root / "talconfig.yaml").exists() else "secrets.yaml"
        shutil.copy(self.root.parent / "secrets.yaml", self.root / secrets)

    def move(self, *flags, code=0):
        before = self.files()
        tool = "--talhelper" if "talconfig.yaml" in before else "--topf"
        result = harness.run("import", tool, "old", "--root", "new", *flags, cwd=self.root.parent)
        assert result.code == code, result.out + result.err
        assert self.files() == before
        assert (self.root.parent / "new").exists() == (code in (0, 3))
        return harness.Project(self.root.parent / "new"), result


@pytest.fixture
def old(tmp_path):
    return Old(tmp_path / "old")


@pytest.fixture
def encrypt(old, tmp_path, monkeypatch):
    key = tmp_path / "age.key"
    subprocess.run([judges.program("age-keygen"), "-o", key], check=True, capture_output=True)
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(key))
    command = [judges.program("sops"), "-e", "-i", "--age", re.search(r"age1\w+", key.read_text())[0]]

    def seal(name, text, *flags):
        old.write(name, text)
        subprocess.run([*command, *flags, old.root / name], check=True)

    return seal


def patches_of(project):
    return sorted(name.removeprefix("patches/") for name in project.files() if name.startswith("patches/"))


def in_the_clear(project):
    return re.sub(r"ENC\[.*?\]", "", support.committed(project))


def data_of(project, name):
    return reader.load_data(project.read(name), name)


CLUSTER = """\
clusterPodNets: [10.42.0.0/16]
additionalMachineCertSans: &sans [api.example.com]
additionalApiServerCertSans: *sans
cniConfig: {name: none}
patches: ["@./patches/sysctls.yaml"]
controlPlane:
  schematic:
    customization: {systemExtensions: {officialExtensions: [siderolabs/iscsi-tools, siderolabs/util-linux-tools]}}
  patches:
    # Metrics for Prometheus.
    - |-
      cluster:
        etcd:
          extraArgs: {listen-metrics-urls: "http://0.0.0.0:${PORT}"}
      machine:
        features:
          kubePrism:
            $$patch: delete
nodes:
  - hostname: cp1
    ipAddress: 192.0.2.11
    controlPlane: true
    installDiskSelector: {serial: S1}
    nameservers: [192.0.2.53]
    networkInterfaces:
      - interface: eth0
        addresses: [192.0.2.11/24]
        routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}]
        vip: {ip: 192.0.2.100}
  - hostname: w1.example.com
    ipAddress: 192.0.2.21
    installDisk: /dev/vda
    nodeAnnotations: {installer: "{{ .MachineConfig.MachineInstall.InstallImage }}"}
    networkInterfaces:
      - {deviceSelector: {hardwareAddr: "02:00:5e:00:53:02"}, dhcp: true, mtu: 9000}
"""
POINTER = "# yaml-language-server: $schema=../../.schemas/patch.schema.json\n"
SYSCTLS = '# For QUIC; costs $5.\nmachine:\n  sysctls:\n    net.core.rmem_max: "7500000"  # bytes\n'
NETWORKS = {
    "v1.11": (
        [
            "machine: {network: {hostname: cp1, nameservers: [192.0.2.53], interfaces: [{interface: eth0, addresses: "
            "[192.0.2.11/24], routes: [{network: 0.0.0.0/0, gateway: 192.0.2.1}], vip: {ip: 192.0.2.100}}]}}"
        ],
        [
            "machine: {network: {hostname: w1.example.com, interfaces: "
            "[{deviceSelector: {hardwareAddr: '02:00:5e:00:53:02'}, dhcp: true, mtu: 9000}]}}"
        ],
    ),
    "v1.12": (
        [
            HOSTNAME.format("cp1"),
            document(
                "ResolverConfig",
                "nameservers: [{address: 192.0.2.53}], searchDomains: {disableDefault: false}",
            ),
            document(
                "LinkConfig",
                "name: eth0, addresses: [{address: 192.0.2.11/24}], routes: [{gateway: 192.0.2.1}]",
            ),
            document("Layer2VIPConfig", "name: 192.0.2.100, link: eth0"),
        ],
        [
            HOSTNAME.format("w1.example.com"),
            document(
                "LinkAliasConfig",
                """name: ethSel0, selector: {match: 'glob("02:00:5e:00:53:02", mac(link.hardware_addr))'}""",
            ),
            document("LinkConfig", "name: ethSel0, mtu: 9000"),
            document("DHCPv4Config", "name: ethSel0"),
        ],
    ),
}


@pytest.mark.parametrize("shape", ["v1.12", *support.exhaustive("v1.11")])
def test_a_talhelper_cluster_keeps_its_configs_and_reads_well(old, shape):
    old.talhelper(CLUSTER, f"{shape}.2")
    old.write("talenv.yaml", "PORT: 2381\n")
    old.write("patches/sysctls.yaml", SYSCTLS)
    shared = [
        SYSCTLS,
        "{machine: {certSANs: [api.example.com]}, cluster: {network: {podSubnets: [10.42.0.0/16], cni: {name: none}}}}",
    ]
    plane = [
        f"machine: {{install: {{image: '{ISCSI}:{shape}.2', disk: {{$patch: delete}}, diskSelector: {{serial: S1}}}}}}",
        "cluster: {etcd: {extraArgs: {listen-metrics-urls: 'http://0.0.0.0:2381'}}, apiServer: {certSANs: "
        "[api.example.com]}}",
        "machine: {features: {kubePrism: {$patch: delete}}}",
    ]
    image = f"'{PLAIN}:{shape}.2'"
    worker = (
        f"machine: {{install: {{image: {image}, disk: /dev/vda}}, nodeAnnotations: {{installer: {image}}}}}"
    )
    old.generate("clusterconfig/demo-cp1.yaml", "controlplane", shape, *shared, *plane, *NETWORKS[shape][0])
    old.generate(
        "clusterconfig/demo-w1.example.com.yaml", "worker", shape, *shared, worker, *NETWORKS[shape][1]
    )
    new, result = old.move()

    assert result.out.count(": the same as old/clusterconfig/") == 2
    assert "warning" not in result.err
    assert support.differences(new, "cp1", old.read("clusterconfig/demo-cp1.yaml")) == []
    assert data_of(new, "secrets.yaml") == data_of(old, "talsecret.yaml")
    cp1, w1 = data_of(new, "inventory.yaml")["nodes"].values()
    assert (cp1["address"], cp1["link"], cp1["gateway"]) == ("192.0.2.11/24", "eth0", "192.0.2.1")
    assert cp1["values"]["schematic"] == {
        "extensions": ["siderolabs/iscsi-tools", "siderolabs/util-linux-tools"]
    }
    assert cp1["values"]["disks"] == [{"match": {"serial": "S1"}, "role": "system"}]
    assert (cp1["values"]["floatingIP"], w1["values"]["hostname"]) == ("192.0.2.100", "w1.example.com")
    assert data_of(new, "values.yaml")["podSubnets"] == ["10.42.0.0/16"]
    texts = {re.sub(r"\d+-", "", name): new.read(f"patches/{name}") for name in patches_of(new)}
    assert texts["cluster/sysctls.yaml"] == POINTER + SYSCTLS
    assert "patch.schema.json\n# Metrics for Prometheus.\n" in texts["sets/controlplane/etcd-features.yaml"]
    assert new.read("inventory.yaml").startswith("# yaml-language-server: $schema=.schemas/inventory.")
    new.ok("schema", "export", "--check", "--point")
    assert "{{ Installer.image }}" in texts["nodes/w1/annotations.yaml.j2"]
    before = new.files()
    new.ok("template", "-I", "--offline")
    assert new.files() == before


def test_a_topf_cluster_keeps_its_configs_and_its_templates(old):
    old.topf(
        'schematicId: "@schematic.yaml"\ndata: {zone: a}\nnodes:\n'
        "- {host: cp1, ip: 192.0.2.11, role: control-plane}\n"
        "- {host: w1, ip: 192.0.2.21, role: worker, data: {modules: [nbd, drbd]}}\n"
    )
    extensions = "[siderolabs/iscsi-tools, siderolabs/util-linux-tools]"
    old.write("schematic.yaml", f"customization: {{systemExtensions: {{officialExtensions: {extensions}}}}}")
    old.write("all/05-hostname.yaml.tpl", HOSTNAME.format("{{ .Node.Host }}"))
    old.write(
        "all/10-zone.yaml.tpl", "# Where it stands.\nmachine:\n  nodeLabels:\n    zone: {{ .Data.zone }}\n"
    )
    old.write(
        "control-plane/a.yaml", "machine: {nodeLabels: {zone: b}}\n---\ncluster: {proxy: {disabled: true}}\n"
    )
    modules = "machine:\n  kernel:\n    modules:\n{{- range .Node.Data.modules }}\n      - name: {{ . }}\n{{- end }}\n"
    old.write("node/w1/modules.yaml.tpl", modules)
    old.write("node/gone/a.yaml", DISK)
    image = f"machine: {{install: {{image: '{ISCSI}:v1.12.6'}}}}"
    plane = "{machine: {nodeLabels: {zone: b}}, cluster: {proxy: {disabled: true}}}"
    worker = "machine: {nodeLabels: {zone: a}, kernel: {modules: [{name: nbd}, {name: drbd}]}}"
    old.generate("output/cp1.yaml", "controlplane", "v1.12", image, HOSTNAME.format("cp1"), plane)
    old.generate("output/w1.yaml", "worker", "v1.12", image, HOSTNAME.format("w1"), worker)
    new, result = old.move()

    assert result.out.count(": the same as old/output/") == 2
    assert "old/node/gone/a.yaml: this patch reaches no node" in result.err
    assert patches_of(new) == [
        "cluster/110-disk.yaml",
        "cluster/120-hostname.yaml.j2",
        "cluster/130-zone.yaml.j2",
        "nodes/w1/110-modules.yaml.j2",
        "sets/controlplane/110-a.yaml",
    ]
    assert new.read("patches/cluster/130-zone.yaml.j2").startswith("# Where it stands.\n")
    new.replace("values.yaml", "zone: a", "zone: c")
    assert new.full("nodes/w1.yaml")["v1alpha1"]["machine"]["nodeLabels"] == {"zone": "c"}


@pytest.mark.exhaustive
def test_the_nodes_are_compared_and_discovery_then_adds_nothing(old, lab):
    old.topf("nodes: []\n")
    image = f"machine: {{install: {{image: '{PLAIN}:v1.12.6'}}}}"
    old.generate("running.yaml", "controlplane", "v1.12", image)
    address = lab.add(
        sim.fixture("single-nic"), version="v1.12.6", config=old.read("running.yaml").encode()
    ).address
    old.replace("topf.yaml", "nodes: []", f"nodes: [{{host: cp1, ip: '{address}', role: control-plane}}]")
    old.write(
        "admin", writer.dump_data(talosconfig.issue(bundle.Bundle(data_of(old, "secrets.yaml")), "demo", []))
    )
    (old.root / "secrets.yaml").unlink()
    new, result = old.move("--nodes", address, "--talosconfig", "old/admin")

    assert result.out == f"nodes/cp1.yaml: the same as the config of {address}\n"
    assert "the secrets come from a control plane's config" in result.err
    new.ok("diff")
    new.ok("template", "-I")
    assert "facts/cp1.yaml" in new.files()
    new.ok("diff")


def test_a_difference_is_listed_with_its_secrets_masked(old):
    old.topf(ONE_HOST.replace("DATA", "{}"))
    auth = document("RegistryAuthConfig", "name: r.example.com, username: u, password: LEAK-x7Kq29")
    old.generate("elsewhere/cp1.yaml", "controlplane", "v1.12", auth)
    _, result = old.move("--config", "old/elsewhere/cp1.yaml", code=3)
    assert "nodes/cp1.yaml: differs from old/elsewhere/cp1.yaml" in result.out
    assert "- RegistryAuthConfig/r.example.com" in result.out
    assert "LEAK" not in result.out + result.err


def test_talhelpers_order_and_json_patches_give_the_same_result(old):
    old.talhelper(
        "patches:\n- 'machine: {env: {A: cluster}}'\n"
        "- |-\n  # No quota.\n  - {op: remove, path: /machine/features/diskQuotaSupport}\n"
        + ONE_NODE.replace("}", ", patches: ['machine: {env: {A: node}}']}"),
        "v1.11.5",
    )
    new, result = old.move()
    machine = new.full()["v1alpha1"]["machine"]
    assert machine["env"] == {"A": "cluster"}
    assert "diskQuotaSupport" not in machine["features"]
    assert new.read("patches/cluster/120-features.yaml").startswith(POINTER + "# No quota.\nmachine:")
    assert "patches/nodes/cp1/900-as-before.yaml: this corrects" in result.err
    assert "not compared" in result.out


@pytest.mark.exhaustive
def test_no_secret_is_committed_or_printed(old, encrypt, monkeypatch):
    monkeypatch.setenv("FROM_SHELL", "LEAKshell")
    old.talhelper(
        'patches: ["@auth.sops.yaml", "@plain.yaml"]\n'
        + ONE_NODE.replace("}", ", networkInterfaces: [{interface: eth0, mtu: $MTU}]}")
    )
    old.replace("talconfig.yaml", harness.ENDPOINT, "https://api.${DOMAIN}:6443")
    (old.root / "talsecret.yaml").unlink()
    encrypt("talsecret.sops.yaml", SECRETS)
    old.write("talenv.yaml", "API_TOKEN: LEAKplain\n")
    encrypt("talenv.sops.yaml", "DOMAIN: leak.example.com\nMTU: 8765\n")
    encrypt(
        "auth.sops.yaml", document("RegistryAuthConfig", "name: r.io, username: LEAKu, password: 'LEAK: #p'")
    )
    old.write(
        "plain.yaml",
        "machine:\n  env:\n    site: ${DOMAIN}  # ours\n    shell: ${FROM_SHELL} ${API_TOKEN}\n"
        "    https_proxy: http://u:LEAKproxy@proxy.example.com\n# The end.\n",
    )
    new, result = old.move()

    assert not re.search(r"LEAK|leak|8765\n", in_the_clear(new) + result.out + result.err)
    assert data_of(new, "secrets.yaml") == reader.load_data(SECRETS, "secrets")
    full = new.full()
    assert full["v1alpha1"]["machine"]["env"] == {
        "site": "leak.example.com",
        "shell": "LEAKshell LEAKplain",
        "https_proxy": "http://u:LEAKproxy@proxy.example.com",
    }
    assert full["v1alpha1"]["cluster"]["controlPlane"]["endpoint"] == "https://api.leak.example.com:6443"
    assert (full["LinkConfig/eth0"]["mtu"], full["RegistryAuthConfig/r.io"]["password"]) == (8765, "LEAK: #p")
    plain = new.read(next(f"patches/{name}" for name in patches_of(new) if "plain" in name))
    assert "site: {{ Values.secrets.DOMAIN | safe }}  # ours" in plain
    assert "https_proxy: !ref secrets." in plain
    assert "# The end." in plain


@pytest.mark.exhaustive
def test_secret_data_of_templates_is_encrypted(old, encrypt):
    old.topf("data: {word: LEAK-x7Kq29}\n" + ONE_HOST.replace("DATA", "{mtu: 8765}"))
    encrypt("topf.yaml", old.read("topf.yaml"), "--encrypted-regex", "^mtu$")
    old.write(
        "all/link.yaml.tpl", "apiVersion: v1alpha1\nkind: LinkConfig\nname: eth0\nmtu: {{ .Node.Data.mtu }}\n"
    )
    old.write(
        "all/auth.yaml.tpl",
        "apiVersion: v1alpha1\nkind: RegistryAuthConfig\nname: {{ .Node.Host }}.io\nusername: u\n"
        "password: {{ .Data.word }}\n---\n" + document("RegistryAuthConfig", "name: b.io, auth: LEAKliteral"),
    )
    new, _ = old.move()
    assert not re.search(r"LEAK|8765\n", in_the_clear(new))
    full = new.full()
    assert full["RegistryAuthConfig/cp1.io"]["password"] == "LEAK-x7Kq29"
    assert full["LinkConfig/eth0"]["mtu"] == 8765
    assert not [name for name in patches_of(new) if "900-" in name and "mtu" in new.read(f"patches/{name}")]
    assert full["RegistryAuthConfig/b.io"]["auth"] == "LEAKliteral"


def test_what_cannot_be_converted_is_named_and_holds_its_nodes_back(old):
    old.topf(ONE_HOST.replace("DATA", "{}") + "- {host: w1, ip: 192.0.2.21, role: worker, colour: red}\n")
    old.write("worker/id.yaml.tpl", "machine:\n  nodeLabels:\n    id: {{ uuidv4 }}\n")
    old.write("worker/vault.yaml", "machine:\n  env:\n    A: ref+vault://a/b\n")
    new, result = old.move(code=3)
    assert "old/worker/id.yaml.tpl:3: this Go template cannot be converted" in result.err
    assert "old/worker/vault.yaml:3: this vals reference cannot be converted" in result.err
    assert "old/topf.yaml:7: `colour` is left behind" in result.err
    assert "worker/id.yaml.tpl:3 was not converted" in new.refused(
        "template", "-f", "nodes/w1.yaml", "--full"
    )
    new.full("nodes/cp1.yaml")
    new.write("patches/sets/worker/110-id.yaml.j2", "machine: {nodeLabels: {id: a}}\n")
    (new.root / "patches/sets/worker/120-vault.yaml.j2").unlink()
    assert new.full("nodes/w1.yaml")["v1alpha1"]["machine"]["nodeLabels"] == {"id": "a"}


def test_a_patch_of_some_nodes_makes_a_set(old):
    entry = "- {{hostname: {}, ipAddress: 192.0.2.{}, installDisk: /dev/sda, patches: [{}]}}\n"
    listed = [("gpu-1", 21, "'@gpu.yaml'"), ("gpu-2", 22, "'@gpu.yaml'"), ("w1", "23, 192.0.2.24", "")]
    text = "".join(entry.format(*each) for each in listed)
    old.talhelper(ONE_NODE + text.replace("192.0.2.23, 192.0.2.24", "'192.0.2.23, 192.0.2.24'"))
    old.write("gpu.yaml", "\ufeffmachine:\r\n  nodeLabels: {gpu: 'yes'}\r\n")
    new, _ = old.move()
    assert "sets/gpu/110-gpu.yaml" in patches_of(new)
    entries = data_of(new, "inventory.yaml")["nodes"]
    assert {name: (each["address"][-2:], each.get("sets")) for name, each in entries.items()} == {
        "cp1": ("11", None),
        "gpu-1": ("21", ["gpu"]),
        "gpu-2": ("22", ["gpu"]),
        "w1": ("23", None),
        "w1-2": ("24", None),
    }


def test_the_clusters_name_and_a_new_kind_survive(old):
    old.talhelper(ONE_NODE + 'patches: ["@a.yaml"]\n')
    old.replace("talconfig.yaml", "clusterName: demo", "clusterName: My_Lab")
    old.write(
        "a.yaml",
        "cluster: {clusterName: My_Lab, coreDNS: {disabled: true}}\n---\n" + document("Zebra", "a: 1"),
    )
    new, result = old.move()
    full = new.full()
    cluster = full["v1alpha1"]["cluster"]
    assert (cluster["clusterName"], cluster["coreDNS"], full["Zebra"]["a"]) == (
        "My_Lab",
        {"disabled": True},
        1,
    )
    assert "old/a.yaml:3: `Zebra` is kept unchecked" in result.err


@pytest.mark.exhaustive
@pytest.mark.parametrize("version", ["v1.8.4", "v1.11.5", "v1.12.6", "v1.13.3", "v1.14.0"])
def test_every_key_of_a_node_reaches_its_config(old, version):
    old.talhelper(
        """\
domain: k8s.example
allowSchedulingOnControlPlanes: true
additionalApiServerCertSans: [api.example.com]
cniConfig: {name: custom, urls: [https://example.com/cni.yaml]}
inlineManifests: [{name: ns, contents: "@ns.yaml"}]
controlPlane:
  certSANs: [role.example.com]
  kernelModules: [{name: nbd}]
nodes:
  - hostname: cp1
    ipAddress: 192.0.2.11
    controlPlane: yes
    installDisk: /dev/sda
    talosImageURL: registry.example.com/installer
    certSANs: [own.example.com]
    nodeLabels: {rack: r7}
    nodeTaints: {dedicated: "db:NoSchedule"}
    machineFiles: [{path: /var/motd, op: create, permissions: 0o644, content: greeting}]
    extensionServices: [{name: nut, environment: [UPS_NAME=ups]}]
    ingressFirewall:
      defaultAction: accept
      rules: [{name: apid, portSelector: {ports: [50000], protocol: tcp}, ingress: [{subnet: 192.0.2.0/24}]}]
    networkInterfaces:
      - interface: bond0
        bond: {mode: 802.3ad, lacpRate: fast, interfaces: [eno1, eno2]}
        addresses: [192.0.2.11/24]
        vlans: [{vlanId: 77, addresses: [198.51.100.4/24]}]
""",
        version,
    )
    old.write("ns.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: apps}\n")
    new, _ = old.move()
    text = new.ok("template", "-f", "nodes/cp1.yaml", "--full").out
    words = "k8s.example api.example.com cni.yaml apps role.example.com nbd own.example.com r7 db:NoSchedule greeting"
    words += f" registry.example.com/installer:{version} UPS_NAME=ups 50000 802.3ad fast eno2 198.51.100.4/24"
    assert [word for word in words.split() if word not in text] == []
    if version < "v1.13" or version.startswith("v1.8"):
        new.talosctl_accepts(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            ONE_NODE + "domain: ${UNSET_DOMAIN}\n",
            "old/talconfig.yaml:7: the variable `UNSET_DOMAIN` has no value",
        ),
        (ONE_NODE + 'patches: ["@absent.yaml"]\n', "old/talconfig.yaml:7: there is no file old/absent.yaml"),
        (
            ONE_NODE + "patches:\n- |-\n  machine:\n    sysctl: {}\n",
            "old/talconfig.yaml:10: `machine.sysctl`",
        ),
        (ONE_NODE + "patches: [{machine: {}}]\n", "old/talconfig.yaml:7: `patches` must be a list of texts"),
        (
            ONE_NODE + "- {hostname: cp1}\n",
            "old/talconfig.yaml:7: this node has the name of the one on line 6",
        ),
        (
            ONE_NODE + "- {hostname: b, ipAddress: 192.0.2.11}\n",
            "old/talconfig.yaml:7: this node has the address",
        ),
        ("nodes: [{ipAddress: 192.0.2.11}]\n", "old/talconfig.yaml:5: `hostname` is missing"),
        (
            "nodes: [{hostname: a, ipAddress: [192.0.2.11]}]\n",
            "old/talconfig.yaml:5: `ipAddress` must be one",
        ),
        (
            "nodes: [{hostname: a, ipAddress: 192.0.2}]\n",
            "old/talconfig.yaml:5: '192.0.2' is not an IP address",
        ),
        ("nodes: []\n", "no node is listed"),
    ],
)
def test_a_fault_is_named_by_its_line_and_nothing_is_written(old, text, message):
    old.talhelper(text)
    assert message in old.move(code=1)[1].err


def test_an_encrypted_name_and_address_stay_out_of_the_inventory(old, encrypt):
    old.talhelper(ONE_NODE.replace("cp1", "$HOST").replace("192.0.2.11", "$IP"))
    encrypt("talenv.sops.yaml", "HOST: leak.example.com\nIP: 192.0.2.77\n")
    new, result = old.move()
    assert not re.search(r"leak|192\.0\.2\.77", in_the_clear(new) + result.err)
    assert "old/talconfig.yaml:6: the address of `controlplane` is encrypted" in result.err
    assert new.full("nodes/controlplane.yaml")["HostnameConfig"]["hostname"] == "leak.example.com"


def test_secrets_are_never_made_up(old, encrypt, monkeypatch):
    old.talhelper(ONE_NODE)
    (old.root / "talsecret.yaml").unlink()
    assert "the cluster's secrets are not in old" in old.move(code=1)[1].err
    encrypt("talsecret.sops.yaml", SECRETS)
    monkeypatch.setenv("SOPS_AGE_KEY_FILE", str(old.root / "absent"))
    assert "old/talsecret.sops.yaml: sops has no key" in old.move(code=1)[1].err


@pytest.mark.parametrize("flags", ["--topf old", "--talm old", "--preset cozystack"])
def test_one_source_at_a_time(old, flags):
    old.talhelper(ONE_NODE)
    assert "exclude" in old.move(*flags.split(), code=2)[1].err
