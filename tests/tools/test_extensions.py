"""The table of official extensions, from a small repository of the same form."""

import subprocess

from tools import extensions


def test_the_table_has_each_name_with_its_releases(tmp_path):
    def git(*arguments):
        who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        subprocess.run(["git", "-C", tmp_path, *who, *arguments], check=True, capture_output=True)

    git("init")
    for tag, makefile in {
        "v1.2.0": "TARGETS = ancient\n",
        "v1.9.1": "TARGETS = \\\n\t\told \\\n\t\tkept\nNONFREE_TARGETS =\n\nall: $(TARGETS)\n",
        "v1.10.0-rc.1": "TARGETS = kept\nTARGETS += new\nNONFREE_TARGETS = closed\n",
    }.items():
        (tmp_path / "Makefile").write_text(makefile)
        git("add", "Makefile")
        git("commit", "-m", tag)
        git("tag", tag)
    credit, _, _, *rows = extensions.build(tmp_path).splitlines()
    assert "up to v1.10.0-rc.1" in credit
    assert rows == ["closed\tv1.10", "kept\tv1.9", "new\tv1.10", "old\tv1.9\tv1.9"]
