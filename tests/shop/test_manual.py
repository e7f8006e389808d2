"""The manual's commands and code are run as they stand, on small files of the names that they use."""

import re
import shlex
import shutil
from configparser import ConfigParser
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer
from media_files import make_clip
from PIL import Image
from scenes import RED, command, demo_frames, dyed, jeans

from wildvidfit import demo
from wildvidfit.media.source import open_source

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("checkpoints/**/*.md"))]
SETUP = ConfigParser()
SETUP.read(ROOT / "setup.cfg")
MAINS = dict(re.findall(r"(\S+) = (\S+)", SETUP["options.entry_points"]["console_scripts"]))
# They need a cluster, a browser, a trained model or a data set, which other tests bring. Here they are only parsed.
NEEDS_MORE = re.compile(r"--ray|--model (?!mini)|^wildvidfit-(ui|train|prepare|eval)")


def blocks(language):
    """Each fenced block of that language, with its page's name."""
    texts = [(page.name, page.read_text(encoding="utf-8")) for page in PAGES]
    fenced = [
        (name, *block) for name, text in texts for block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M)
    ]
    return [(name, code) for name, kind, code in fenced if re.fullmatch(language, kind)]


LINES = [
    part.strip()
    for _, code in blocks("sh|bash|")
    for line in code.replace("\\\n", " ").splitlines()
    for part in line.split("&&")
]
COMMANDS = [line for line in dict.fromkeys(LINES) if re.match(r"wildvidfit-\w+( |$)", line)]
# The guidance library's example is a sketch round the reader's own networks.
EXAMPLES = [(name, code) for name, code in blocks("python") if re.search(r"^from wildvidfit[. ]", code, re.M)]


@pytest.fixture
def new_results(monkeypatch):
    """Lays out the files, and gives a function that lists the clips and photos made since."""
    make_clip(Path("me.mp4"), demo_frames()[:2], sound="aac")
    monkeypatch.setattr(demo, "CLIP", Path(shutil.copy("me.mp4", "mannequin.mp4")))
    Path("clips").mkdir()
    shutil.copy("me.mp4", "clips/anna.mp4")
    shutil.copy("me.mp4", "out.mp4")
    dyed(Path("garments/red.png"), RED)
    shutil.copy(demo.GARMENT, "shirt.jpg")
    Image.fromarray(jeans()).save("jeans.jpg")
    Path("jobs.csv").write_text(blocks("csv")[0][1])

    def state():
        return {(path, path.stat().st_mtime_ns) for path in Path().rglob("*") if path.suffix in (".mp4", ".png")}

    before = state()
    return lambda: [path for path, _ in state() - before]


@pytest.mark.parametrize("line", COMMANDS)
def test_each_command_works(line, new_results, monkeypatch):
    name, *arguments = shlex.split(line, comments=True)
    main = resolve_name(MAINS[name])
    if NEEDS_MORE.search(line):
        parsed = []
        monkeypatch.setattr(typer.core.TyperCommand, "invoke", lambda self, context: parsed.append(context.params))
        assert not command(main, *arguments) and parsed
    else:
        assert not command(main, *arguments) and new_results()
        assert all(next(open_source(path).frames()).image.std() > 10 for path in new_results())


@pytest.mark.parametrize(("page", "code"), EXAMPLES, ids=[page for page, _ in EXAMPLES])
def test_each_example_writes_or_prints_a_result(page, code, new_results, capsys):
    exec(code, {})
    assert new_results() or capsys.readouterr().out


def test_each_extra_that_is_named_exists():
    named = {extra for page in PAGES for extra in re.findall(r'"\.\[(\w+)\]"', page.read_text(encoding="utf-8"))}
    assert {"ui", "test"} <= named <= set(SETUP["options.extras_require"])


def test_each_option_of_the_command_is_in_the_manual(capsys):
    command(resolve_name(MAINS["wildvidfit-try"]), "--help")
    options = set(re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.M)) - {"--help"}
    assert len(options) > 15 and options <= set(
        re.findall(r"`(--[\w-]+)", (ROOT / "docs/try-on.md").read_text("utf-8"))
    )


def test_each_link_leads_to_a_file_and_heading_and_the_readme_to_each_page():
    for page in PAGES:
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M) if heading else [""]
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-").lower() for title in titles], page.name
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []
