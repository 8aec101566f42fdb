"""Follows a Markdown page as a reader would.

- A block whose first line is `# name.ext` is a file. Under examples/ it must be that very file, and
  otherwise it is written out.
- Python blocks and the lines of `sh` blocks run in the page's order.
- A `text` block that comes straight after one of those is what it prints. Numbers may differ, as
  they do between machines, and a line of three dots stands for any lines.

`python tests/pages.py PAGE...` writes what the pages really print into their `text` blocks.
"""

import contextlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(
    r"^```(?P<language>\w+)\n(?:# (?P<name>\S+\.\w+)\n)?(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.M | re.S,
)
VARYING = r"(?:[-+]?\d(?:[\d,.]*\d)?\.?(?:e[-+]?\d+)?|─+)"
"""A number, or a table's rule, which is as long as its numbers make it."""
END_OF_BLOCK = "<end of block>"
# test_install.py runs these lines itself, in a clean environment.
INSTALLING = ("make", "pip", "pytest", "source", "montecontrol train gambler")


def follow(page, bin_folder, skip=(), in_process=False):
    """Runs a page, holds it to the output that it shows, and returns all that it printed.

    Lines of `sh` blocks that start with one of `skip` are left out. With `in_process`, the
    `montecontrol` commands share the page's interpreter, which saves a second or two each.
    """
    outputs = run_blocks(page, bin_folder, skip, in_process)
    for block, printed in outputs:
        if block["shown"] is not None:
            assert find(block["shown"], printed), f"Shown:\n{block['shown']}\nPrinted:\n{printed}"
    return "".join(printed for _, printed in outputs)


def run_blocks(page, bin_folder, skip, in_process):
    """Each block of the page, with what it printed."""
    if not Path("examples").exists():
        Path("examples").symlink_to(ROOT / "examples")
    blocks, script = list(BLOCK.finditer(page.read_text())), []
    for block in blocks:
        language, name, code = block["language"], block["name"], block["code"]
        if name and name.startswith("examples/"):
            assert code == (ROOT / name).read_text(), f"{page.name} does not show the real {name}"
            script.append(f"exec(open({str(ROOT / name)!r}).read())" * name.endswith("ranked.py"))
        elif name:
            Path(name).write_text(code)
        elif language == "python":
            script.append(code)
        elif language == "sh":
            lines = [line for line in code.splitlines() if not line.startswith(skip)]
            script += [as_python(line, in_process) for line in lines]
        script.append(f"print({END_OF_BLOCK!r})")
    Path("page.py").write_text("\n".join(script))
    env = os.environ | {"PATH": f"{bin_folder}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["python", "-u", "page.py"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return list(zip(blocks, done.stdout.split(END_OF_BLOCK + "\n")[:-1], strict=True))


def as_python(line, in_process):
    program, *arguments = shlex.split(line, comments=True)
    if in_process and program == "montecontrol":
        app = "__import__('montecontrol.cli').cli.app"
        return f"assert not {app}({arguments}, standalone_mode=False)"
    return f"__import__('subprocess').check_call({line!r}, shell=True)"


def find(shown, printed):
    """The runs of printed lines that the page shows, or None if it shows something else."""
    parts = []
    for part in re.split(r"^\.\.\.\n", shown, flags=re.M):
        words = [re.escape(word) for word in re.sub(VARYING, " \0 ", part).split()]
        lines = r"\s*".join(words).replace("\0", VARYING)
        parts.append(rf"(\s*{lines}[ \t]*\n)" if words else "()")
    match = re.fullmatch(r"(?:.*\n)*?".join(parts) + r"\n*", printed)
    return match and match.groups()


def refresh(page):
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        outputs = run_blocks(page, Path(sys.executable).parent, INSTALLING, in_process=True)
    for block, printed in reversed(outputs):
        if block["shown"] is not None:
            real = "...\n".join(find(block["shown"], printed) or [printed])
            real = re.sub(r" +$", "", real, flags=re.M).lstrip("\n")
            text = text[: block.start("shown")] + real + text[block.end("shown") :]
    page.write_text(text)


if __name__ == "__main__":
    for path in sys.argv[1:]:
        refresh(Path(path).resolve())
