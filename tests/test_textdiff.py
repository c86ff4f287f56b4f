"""Line diffs: difflib judges the short ones, and `git apply` the long ones."""

import difflib
import random
import subprocess

import pytest

from talm_py import textdiff


def edited(lines, chance, words):
    choices = ([], [chance.choice(words)], [chance.choice(words)] * 2)
    return [each for line in lines for each in (chance.choice(choices) if chance.random() < 0.1 else [line])]


def manifest(version, count):
    text = "---\nkind: ConfigMap\nname: c{}\nversion: {}\ndata:\n  a: b\n"
    return "".join(text.format(number, version) for number in range(count)).splitlines()


@pytest.mark.parametrize("context", [0, 2, 3])
def test_a_short_diff_is_difflibs(context):
    chance = random.Random(context)
    for _ in range(100):
        old = chance.choices("abcdefgh", k=chance.randrange(40))
        new = edited(old, chance, "abcxyz")
        expected = difflib.unified_diff(old, new, "a", "b", n=context, lineterm="")
        assert list(textdiff.unified(old, new, "a", "b", context=context)) == list(expected)


@pytest.mark.parametrize("variety", [2, 50, 2000, 100_000])
def test_git_applies_a_long_diff(tmp_path, variety):
    chance, words = random.Random(variety), [f"line {number}" for number in range(variety)]
    old = chance.choices(words, k=3000)
    new = edited(old[500:] + old[:500], chance, words)
    (tmp_path / "f").write_text("\n".join([*old, ""]))
    diff = "\n".join([*textdiff.unified(old, new, "a/f", "b/f"), ""])
    subprocess.run(["git", "apply", "-"], input=diff, text=True, cwd=tmp_path, check=True)
    assert (tmp_path / "f").read_text().splitlines() == new


def test_a_manifest_changed_throughout_shows_only_that_and_is_compared_in_short_pieces(monkeypatch):
    work, search = [], difflib.SequenceMatcher.find_longest_match

    def counted(matcher, start, end, first, last):
        work.append((end - start) * (last - first))
        return search(matcher, start, end, first, last)

    monkeypatch.setattr(difflib.SequenceMatcher, "find_longest_match", counted)
    old, new = manifest("v1", 2000), manifest("v2", 2000)
    changed = [line for line in list(textdiff.unified(old, new))[2:] if line[0] in "+-"]
    assert changed == ["-version: v1", "+version: v2"] * 2000
    assert 0 < sum(work) < 10 * len(old)


@pytest.mark.parametrize("added", [["x"], ["b"], ["a", "b", "c"]])
def test_an_insertion_into_a_text_that_repeats_itself_is_one_step(added):
    old = ["a", "b", "c"] * 1000
    steps = textdiff.opcodes(old, old[:1500] + added + old[1500:])
    assert [(verb, last - first) for verb, _, _, first, last in steps if verb != "equal"] == [
        ("insert", len(added))
    ]
