"""Follows a Markdown page as a reader would.

A block whose first line is `# name.ext` is a file. Under examples/ it must be that very file;
otherwise it is written out. Python blocks and the lines of `sh` blocks run in the page's order.
"""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]


def follow(page, bin_folder, skip=()):
    """Lines of `sh` blocks that start with one of `skip` are left out."""
    script = []
    if not Path("examples").exists():
        Path("examples").symlink_to(ROOT / "examples")
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        name, body = re.match(r"(?:# (\S+\.\w+)\n)?(.*)", block, re.S).groups()
        if name and name.startswith("examples/"):
            assert body == (ROOT / name).read_text(), f"{page.name} does not show the real {name}"
            script.append(f"exec(open({str(ROOT / name)!r}).read())" * name.endswith("ranked.py"))
        elif name:
            Path(name).write_text(body)
        elif language == "python":
            script.append(body)
        elif language == "sh":
            lines = [line for line in body.splitlines() if not line.startswith(skip)]
            script += [f"__import__('subprocess').check_call({x!r}, shell=True)" for x in lines]
    Path("page.py").write_text("\n".join(script))
    env = os.environ | {"PATH": f"{bin_folder}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["python", "page.py"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
