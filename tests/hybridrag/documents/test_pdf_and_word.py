import io
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption

from hybridrag.documents import limits
from testkit.samples import pdf, read, triples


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


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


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
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "locked with a password"),
        ("a.docx", lambda: saved(docx.Document())[:5000], "damaged"),
    ],
)
def test_a_document_without_readable_text_is_named(tmp_path, name, make, cause):
    [problem] = read(tmp_path, name, make())
    assert cause in problem.cause


def test_word_gives_tables_content_controls_and_accepted_changes_in_order(tmp_path):
    document = docx.Document()
    document.add_heading("Handbook", 0)
    cells = document.add_table(2, 2)._cells
    for cell, text in zip(cells, ["Region", "Days", "North", "25"], strict=True):
        cell.text = text
    for xml in [
        "<w:sdt %s><w:sdtContent><w:p><w:r><w:t>In a control</w:t></w:r></w:p></w:sdtContent></w:sdt>",
        "<w:sdt %s><w:sdtPr><w:showingPlcHdr/></w:sdtPr>"
        "<w:sdtContent><w:p><w:r><w:t>Click here</w:t></w:r></w:p></w:sdtContent></w:sdt>",
        "<w:p %s><w:del><w:r><w:delText>Old</w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t>New</w:t></w:r></w:ins></w:p>",
    ]:
        document.element.body[-1].addprevious(parse_xml(xml % nsdecls("w")))

    body = "Handbook\n\nRegion | Days\nNorth | 25\n\nIn a control\n\nNew"
    assert triples(read(tmp_path, "a.docx", saved(document))) == [("a.docx", "Handbook", body)]


def test_a_word_file_that_expands_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(40 * limits.MIB))
    assert "expands past its limit of 32 MiB" in read(tmp_path, "a.docx", file.getvalue())[0].cause
