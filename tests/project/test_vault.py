from talm_py.project import layout, vault
from talm_py.secrets import redaction


def test_a_secret_file_is_edited_if_it_exists_and_else_written_whole(project):
    secrets = vault.Vault(layout.load(project.root), redaction.Redactor())
    path, data = project.root / "kubeconfig", {"kind": "Config", "current-context": "new"}
    assert secrets.text_with(path, data) == "kind: Config\ncurrent-context: new\n"
    project.write("kubeconfig", "# mine\r\ncurrent-context: 'old'\r\nkind: Config\r\n")
    assert secrets.text_with(path, data) == "# mine\r\ncurrent-context: 'new'\r\nkind: Config\r\n"
