"""From a table or folders to named jobs. No model is needed."""

from pathlib import Path

import pytest

from wildvidfit import WildVidFitError
from wildvidfit.catalogue import jobs as jobs_module
from wildvidfit.catalogue.jobs import every_pairing
from wildvidfit.catalogue.names import named
from wildvidfit.catalogue.table import read_jobs

CLEAN = "video,cloth,output,category\nclips/a.mp4,Röd.png,one.mp4,upper\nclips/a.mp4,b.png,,\n"


@pytest.fixture(autouse=True)
def files():
    for name in ["clips/a.mp4", "Röd.png", "b.png"]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()


def planned(content):
    Path("jobs.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    jobs = named(read_jobs(Path("jobs.csv"), None, []), lambda clip: ".mp4")
    return [job.fault or (job.video.path, job.cloths[0].path, job.categories, job.output) for job in jobs]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        "sep=;\n" + CLEAN.replace(",", " ; "),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("video,cloth,output,category", "Video file,CLOTH,Output (optional),Category").replace(
            "upp", "UPP"
        ),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "Spring: video and cloth list,,,\n\n" + CLEAN + "# the end\n",
        CLEAN.replace("clips/a", "Clips\\A").replace("Röd", "RO\u0308D"),
        "\n".join(f",{line},notes" for line in CLEAN.splitlines()),
        CLEAN + CLEAN,
    ],
    ids=range(11),
)
def test_a_table_as_spreadsheets_save_it_gives_the_clean_one_s_jobs(saved):
    clip = Path("clips/a.mp4").absolute()
    wanted = [
        (clip, Path("Röd.png").absolute(), ("upper",), "one.mp4"),
        (clip, Path("b.png").absolute(), (), "a__b.mp4"),
    ]
    assert planned(CLEAN) == planned(saved) == wanted


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("clips/a.mp4,b.png\n", "needs a header"),
        ("video,cloth,Garment\na,b,c\n", "line 1: 'cloth' and 'Garment' could each be the cloth"),
        ("video,cloth\n\n", "no jobs"),
        (b"PK\x03\x04\0\0", "not a text file"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(content, cause):
    with pytest.raises(WildVidFitError, match=f"jobs.csv.*{cause}"):
        planned(content)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("clips/a.mp4", "The cloth is missing"),
        ("clips/a.mp4,b.png,,hat", "no category 'hat'"),
        ("clips/a.mp4,red, blue.png,x,upper", "more cells than the header"),
        ('clips/a.mp4,"b.png\nclips/a.mp4,b.png', "not closed"),
        ("clips/a.mp4,b.png,ONE.mp4", "already the output of line 2"),
        *((f"clips/a.mp4,b.png,{name}", "inside the output folder") for name in ["../x.mp4", "/x.mp4", "C:\\x.mp4"]),
    ],
)
def test_a_bad_row_fails_alone(row, cause):
    *good, bad = planned(CLEAN + row)
    assert good == planned(CLEAN) and cause in bad


def test_inputs_with_one_name_never_share_an_output():
    long = "é" * 120
    for name in ["x/b.png", "y/B.png", "b.jpg", "c.png", f"{long}1.png", f"{long}2.png", "notes.txt", "out/old.png"]:
        Path("rail", name).parent.mkdir(parents=True, exist_ok=True)
        Path("rail", name).touch()
    jobs = named(every_pairing("clips", ["rail"], [], Path("rail/out"), notes := []), lambda clip: ".mp4")
    names = {job.output.lower() for job in jobs if not job.fault}
    assert len(names) == len(jobs) == 6 and "a__c.mp4" in names and max(len(name.encode()) for name in names) < 200
    assert "notes.txt" in notes[0]


def test_too_many_jobs_are_refused(monkeypatch):
    monkeypatch.setattr(jobs_module, "MAX_JOBS", 1)
    with pytest.raises(WildVidFitError, match="2 jobs; the limit is 1"):
        planned(CLEAN)
