import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = {
    page.name: code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (code := "".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run_and_their_assertions_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "assert " in EXAMPLES[page]
    exec(EXAMPLES[page], {"__name__": "__main__"})
