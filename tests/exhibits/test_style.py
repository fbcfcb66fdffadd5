"""The colours, widths and fonts of the figures."""

import io

import matplotlib
import pytest
from pypdf import PdfReader

from pqlab import PqlabError, algorithms, report
from pqlab.exhibits import colours
from pqlab.exhibits.style import Style

pytestmark = pytest.mark.fast


def fonts_in(pdf):
    fonts = PdfReader(io.BytesIO(pdf)).pages[0]["/Resources"]["/Font"].values()
    return [font.get_object() for font in fonts]


def small_figure(reference, **options):
    return report.suite_heatmap(reference, suites="X25519 + ML-DSA-44", concurrency=1, **options)


@pytest.mark.parametrize("kind", ["kem", "signature"])
def test_each_algorithm_has_a_colour_of_its_own(kind):
    names = algorithms.names(kind)
    assert len(set(report.palette(names).values())) == len(names)


def test_each_signature_has_a_marker_of_its_own():
    signatures = algorithms.names("signature")
    assert len(set(colours.markers(signatures).values())) == len(signatures)


def test_a_suite_keeps_its_colour_in_any_spelling_and_company():
    alone = report.palette(["HQC-128"])["HQC-128"]
    names = ["my own", "X25519", "hqc128", "HQC", "HQC-128 + SPHINCS+-128f"]
    together = report.palette(names)
    assert [together[name] == alone for name in names] == [False, False, True, True, True]


@pytest.mark.parametrize(
    ("width", "inches"),
    [("column", 3.4), (" Page", 7.1), (5, 5), ("3,5", 3.5), ("8.89 cm", 3.5), ("127mm", 5), ("289.08pt", 4)],
)
def test_a_width_may_be_typed_in_any_usual_way(width, inches):
    assert Style.checked(width).width_in == pytest.approx(inches)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        *(({"width": width}, "Give 'column', 'page'") for width in ("colum", 0, -3, 252, float("nan"), True)),
        ({"font_size": 0}, "from 4 to 24 points"),
        ({"font": "DejaVu Seriff"}, "Did you mean 'DejaVu Serif'"),
    ],
)
def test_a_style_that_cannot_be_had_is_refused(options, says):
    with pytest.raises(PqlabError, match=says), report.styled(**options):
        pass


def test_the_users_font_carries_over_and_their_other_settings_do_not(reference):
    with matplotlib.rc_context({"font.family": "serif", "figure.facecolor": "red"}):
        made = small_figure(reference)
    assert all("Serif" in font["/BaseFont"] for font in fonts_in(made.render("pdf")))
    assert made.figure.get_facecolor() == (1, 1, 1, 1)


def test_matplotlibs_own_savefig_writes_no_type_3_font(reference, tmp_path):
    small_figure(reference).figure.savefig("x.pdf")
    assert {font["/Subtype"] for font in fonts_in((tmp_path / "x.pdf").read_bytes())} == {"/Type0"}


def test_a_figure_takes_the_style_of_its_block_unless_it_has_its_own(reference):
    settings = dict(matplotlib.rcParams)
    with report.styled(width="column", font_size=9):
        inside = small_figure(reference).figure
        own = small_figure(reference, width=5).figure
    assert (inside.get_figwidth(), own.get_figwidth()) == (3.4, 5)
    assert inside.axes[0].title.get_fontsize() == 9
    assert dict(matplotlib.rcParams) | {"backend": None} == settings | {"backend": None}


@pytest.mark.parametrize("file_format", ["pdf", "png", "svg"])
def test_the_same_figure_gives_the_same_bytes(reference, file_format):
    made = small_figure(reference)
    made.render("png")
    assert made.render(file_format) == small_figure(reference).render(file_format)
