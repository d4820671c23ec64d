import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption

from hybridrag.readers.formats.pdf import halves
from testkit.samples import body, pdf, read, triples

TABLE = "| Role | Read | Delete |\n| --- | --- | --- |\n"
TABLE += "| Janitor |  | 4 |\n| Auditor | 12 |  |\n| Cook | 7 | 9 |\f"
ROWS = [["Role", "Read", "Delete"], ["Janitor", "", "4"], ["Auditor", "12", ""], ["Cook", "7", "9"]]
LEFT = [
    "The north gate opens at six and",
    "closes when the last of the vans",
    "has come back from its round.",
]
RIGHT = [
    "The south gate is kept for the",
    "deliveries that are too large to",
    "go through any of the others.",
]


def scan(canvas):
    canvas.drawInlineImage(Image.new("L", (8, 8)), 0, 0, 500, 700)


def unmapped_font_pdf():
    return b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>> endobj
4 0 obj <</Length 57>> stream
BT /F 12 Tf 50 700 Td <000400050006000700080011> Tj ET
endstream endobj
5 0 obj <</Type/Font/Subtype/Type0/BaseFont/X/Encoding/Identity-H/DescendantFonts[<</Type/Font
/Subtype/CIDFontType2/BaseFont/X/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]>> endobj
trailer <</Root 1 0 R>>"""


def drawn(*texts):
    """A page of texts, each with its left edge and its baseline."""
    return lambda canvas: [canvas.drawString(*text) for text in texts]


def test_every_page_of_a_pdf_ends_with_a_form_feed(tmp_path):
    content = pdf("First line\nand a hyphen-\nated word", "", "Café", title="Manual")
    body = "First line\nand a hyphenated word\f\fCafé\f"
    assert triples(read(tmp_path, "a.pdf", content)) == [("a.pdf", "Manual", body)]


def test_a_pdf_with_only_an_owner_password_is_read(tmp_path):
    content = pdf("Text", encrypt=StandardEncryption("", ownerPassword="owner", canCopy=0))
    assert triples(read(tmp_path, "report.pdf", content)) == [("report.pdf", "report", "Text\f")]


def test_the_scanned_pages_of_a_pdf_are_named(tmp_path):
    document, note = read(tmp_path, "a.pdf", pdf("Text", scan))
    assert document.body == "Text\f\f" and "only an image (2)" in note.cause


@pytest.mark.parametrize(
    "name, make, cause",
    [
        ("a.pdf", lambda: pdf("Text", encrypt="secret"), "locked with a password"),
        ("a.pdf", lambda: pdf(scan), "it is a scan"),
        ("a.pdf", unmapped_font_pdf, "fonts do not say which letters"),
        ("a.pdf", lambda: "<html>Sign in</html>", "is not a PDF"),
        ("a.pdf", lambda: pdf(lambda c: (scan(c), c.drawString(9, 9, "Scanned by us"))), "it is a scan"),
    ],
)
def test_a_document_without_readable_text_is_named(tmp_path, name, make, cause):
    [problem] = read(tmp_path, name, make())
    assert cause in problem.cause


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("indent", [0, 40])
def test_a_table_keeps_its_cells_in_their_columns_however_it_was_drawn(tmp_path, by_column, indent):
    cells = [
        (50 + 120 * column + (indent if row and column else 0), 600 - 20 * row, text)
        for row, texts in enumerate(ROWS)
        for column, text in enumerate(texts)
    ]
    order = sorted(cells, key=lambda cell: cell[0] // 120) if by_column else cells
    assert body(tmp_path, "a.pdf", pdf(drawn(*order))) == TABLE


@pytest.mark.parametrize("by_row", [False, True])
def test_columns_of_prose_are_read_one_after_the_other(tmp_path, by_row):
    lines = [(x, 600 - 14 * n, text) for x, some in ((50, LEFT), (320, RIGHT)) for n, text in enumerate(some)]
    order = sorted(lines, key=lambda line: -line[1]) if by_row else lines
    assert body(tmp_path, "a.pdf", pdf(drawn(*order))).split() == " ".join(LEFT + RIGHT).split()


@pytest.mark.parametrize("label", ["Page {} of 3", "{} / 3", "- {} -"])
def test_a_running_header_is_said_once_and_page_numbers_never(tmp_path, label):
    pages = [
        drawn((50, 810, "Fleet manual"), (50, 600, text), (50, 30, f"Internal {label.format(number)}"))
        for number, text in enumerate(["Keys", "Fuel", "Tyres"], 1)
    ]
    assert body(tmp_path, "a.pdf", pdf(*pages)) == "Fleet manual\n\nKeys\n\nInternal\fFuel\fTyres\f"


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("Run kube-\nproxy, as kube-proxy says", "Run kube-proxy, as kube-proxy says"),
        ("A third-\nparty tool, the third party", "A third-party tool, the third party"),
        ("Use state-of-\nthe-art infra-\nstructure", "Use state-of-the-art infrastructure"),
        ("It is non-\nEuropean", "It is non-European"),
    ],
)
def test_the_document_shows_whether_a_hyphen_belongs_to_its_word(tmp_path, text, wanted):
    assert body(tmp_path, "a.pdf", pdf(text)) == f"{wanted}\f"


def test_the_number_of_an_invoice_is_no_page_number(tmp_path):
    pages = [drawn((50, 810, f"Invoice {number}"), (50, 500, "Due")) for number in range(1041, 1045)]
    assert "Invoice 1043" in body(tmp_path, "a.pdf", pdf(*pages))


def test_a_watermark_is_left_out(tmp_path):
    def page(canvas):
        canvas.drawString(50, 500, "The gate opens at six.")
        canvas.setFontSize(80)
        canvas.rotate(45)
        canvas.drawString(300, 100, "DRAFT")

    assert body(tmp_path, "a.pdf", pdf(page)) == "The gate opens at six.\f"


def test_large_text_is_a_heading_and_a_fixed_pitch_is_code(tmp_path):
    def page(canvas):
        for font, size, y, text in [
            ("Helvetica", 18, 700, "Set up"),
            ("Helvetica", 11, 670, "Run this command once on each machine:"),
            ("Courier", 11, 640, "# make"),
        ]:
            canvas.setFont(font, size)
            canvas.drawString(50, y, text)

    wanted = "# Set up\n\nRun this command once on each machine:\n\n```\n# make\n```\f"
    assert body(tmp_path, "a.pdf", pdf(page)) == wanted


def test_the_values_of_a_form_stand_beside_their_labels(tmp_path):
    def form(canvas):
        drawn((50, 700, "Supplier"), (50, 600, "Approved"))(canvas)
        canvas.acroForm.textfield(value="Larkspur Tiles", x=100, y=695, height=18)
        canvas.acroForm.checkbox(checked=True, x=106, y=595, size=16)

    assert body(tmp_path, "a.pdf", pdf(form)) == "Supplier Larkspur Tiles\n\nApproved ☑\f"


@pytest.mark.parametrize("helper_fails", [False, True])
def test_a_long_pdf_is_read_whole_and_in_order(tmp_path, monkeypatch, helper_fails):
    if helper_fails:
        monkeypatch.setattr(halves, "_help", lambda *_: None)
    texts = [f"Part {7 * number} ends here" for number in range(halves.FROM_PAGES)]
    document, note = read(tmp_path, "a.pdf", pdf(*(drawn((50, 500, text)) for text in texts), scan))
    assert document.body.split("\f") == [*texts, "", ""] and "only an image (101)" in note.cause
