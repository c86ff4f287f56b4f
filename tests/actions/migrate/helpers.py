"""What the tests of `migrate` share."""

from talm_py.talos import config, contract, schema
from tests import harness
from tests.talos import samples

FILE = "patches/cluster/site.yaml"


def loaded(text, version):
    return config.load(text, "config", schema.Schema(contract.parse(version))).normalised()


def migrated(tmp_path, text, version, *flags, name="in.yaml"):
    (tmp_path / name).write_text(text)
    return harness.run("migrate", "-c", name, "--to", version, *flags, cwd=tmp_path)


def whole(tmp_path, patch, version="v1.11", role="controlplane"):
    """A generated config with a patch."""
    (tmp_path / "base.yaml").write_text(samples.generated(version, role).dump())
    result = harness.run("machineconfig", "patch", "base.yaml", "-p", patch, cwd=tmp_path)
    assert result.code == 0, result.err
    return result.out


def changed_settings(report):
    """The names in a comparison, less the two that every migration has."""
    names = {line.split(": ")[0].strip() for line in report.splitlines() if line.startswith("  ")}
    return names - {"install.image", "DHCP on links that nothing names"}


def settled(project, version):
    files = project.files()
    assert "nothing to migrate" in project.ok("migrate", "--to", version).err
    assert project.files() == files
    project.ok("validate")
