"""Word, OpenDocument, PowerPoint and Excel."""

import datetime

import docx
import openpyxl
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from hybridrag.readers import limits
from testkit.samples import body, odt, read, saved, triples, word, zipped

EXTENSIONS = ["docx", "odt", "pptx", "xlsx"]


def run(text, settings=""):
    return f"<w:r><w:rPr>{settings}</w:rPr><w:t>{text}</w:t></w:r>"


def item(text, depth):
    place = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>'
    return f"<w:p><w:pPr>{place}</w:pPr>{run(text)}</w:p>"


def test_word_keeps_its_title_and_headings_and_says_its_header_once(tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = document.sections[0].footer.paragraphs[0].text = "QX-204"
    document.add_heading("Rota", 0)
    document.add_heading("Nights", 2)
    document.add_paragraph("Call first.", "List Number")
    assert triples(read(tmp_path, "a.docx", saved(document))) == [
        ("a.docx", "Rota", "QX-204\n\n# Rota\n\n## Nights\n\n1. Call first.")
    ]


@pytest.mark.parametrize(
    "xml, wanted",
    [
        (f"<w:del>{run('Old')}</w:del><w:ins>{run('New')}</w:ins>{run('Draft', '<w:vanish/>')}", "New"),
        (f"<w:sdt><w:sdtContent>{run('In a control')}</w:sdtContent></w:sdt>", "In a control"),
        (f"{run('To')}<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>{run('Click here')}</w:sdt>", "To"),
        (f'{run("5 ")}<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>{run("g")}', "5 μg"),
        (run("10") + run("6", '<w:position w:val="8"/>'), "10⁶"),
        (run("þ", '<w:rFonts w:ascii="Wingdings"/>') + run(" Approved"), "☑ Approved"),
        ("<w:r><w:fldChar><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>", "☑"),
        (f"{run('1')}<m:oMath><m:f><m:num>{run(3)}</m:num><m:den>{run(4)}</m:den></m:f></m:oMath>", "1 3/4"),
        ('<w:r><w:drawing><w:docPr descr="A red valve"/></w:drawing></w:r>', "![A red valve]"),
    ],
)
def test_a_paragraph_of_word_is_read_as_shown(tmp_path, xml, wanted):
    assert body(tmp_path, "a.docx", word(f"<w:p>{xml}</w:p>")) == wanted


def test_word_counts_its_clauses_and_its_footnotes(tmp_path):
    level = '<w:lvl w:ilvl="{}"><w:start w:val="1"/><w:numFmt w:val="{}"/><w:lvlText w:val="{}"/></w:lvl>'
    levels = level.format(0, "decimal", "%1.") + level.format(1, "lowerLetter", "%1(%2)")
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    numbering += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    text = item("Fees", 0) + item("Due", 1) + item("Term", 0) + item("Notice", 1)
    text += f'<w:p>{run("Pay 40")}<w:r><w:footnoteReference w:id="7"/></w:r></w:p>'
    notes = f'<w:footnote w:id="7"><w:p>{run("In euros.")}</w:p></w:footnote>'

    lines = body(tmp_path, "a.docx", word(text, numbering=numbering, footnotes=notes)).splitlines()

    shown = ["1. Fees", "- 1(a) Due", "2. Term", "- 2(a) Notice", "Pay 40[1]", "[1] In euros."]
    assert [line.strip() for line in lines if line] == shown


def test_opendocument_has_headings_lists_and_notes_but_no_comments(tmp_path):
    styles = '<text:list-style style:name="L"><text:list-level-style-number text:level="1" '
    styles += 'style:num-format="1" style:num-suffix="." text:start-value="4"/></text:list-style>'
    text = """<text:h text:outline-level="2">Nights</text:h>
        <text:list text:style-name="L"><text:list-item><text:p>Call</text:p></text:list-item></text:list>
        <text:p>Pay<office:annotation><text:p>Sure?</text:p></office:annotation> 40<text:note>
        <text:note-citation>1</text:note-citation><text:note-body><text:p>Euros</text:p></text:note-body>
        </text:note></text:p>"""
    assert body(tmp_path, "a.odt", odt(text, styles)) == "## Nights\n\n4. Call\n\nPay 40[1]\n\n[1] Euros"


def test_each_shown_slide_is_a_section_with_its_notes(tmp_path):
    deck = pptx.Presentation()
    for title in ("Depot", "Hidden", ""):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, "Opens in March"
    deck.slides[0].notes_slide.notes_text_frame.text = "Mention parking."
    deck.slides[1].element.set("show", "0")
    wanted = "## Depot\n\n- Opens in March\n> Mention parking.\n\n## Slide 3\n\n- Opens in March"
    assert triples(read(tmp_path, "a.pptx", saved(deck))) == [("a.pptx", "Depot", wanted)]


@pytest.mark.parametrize(
    "value, format, shown",
    [
        (0.125, "0.0%", "12.5%"),
        (-1234.5, '#,##0.00 "€"', "-1,234.50 €"),
        (7, "000", "007"),
        (1234567, '0.0,,"M"', "1.2M"),
        (1500, '[>=1000]0.0,"k";0', "1.5k"),
        (0, '"Yes";;"No"', "No"),
        (-3, "▲0;▼0", "▼3"),
        (-7, "0;[Red]0", "-7"),
        (1.75, "# ?/?", "1.75"),
        (0.1 + 0.2, "General", "0.3"),
        (datetime.date(2026, 3, 1), "dd/mm/yy", "2026-03-01"),
        (True, "General", "TRUE"),
    ],
)
def test_a_cell_is_read_with_its_format(tmp_path, value, format, shown):
    book = openpyxl.Workbook()
    book.active.cell(1, 1, value).number_format = format
    assert body(tmp_path, "a.xlsx", saved(book)) == f"## Sheet\n\n{shown}"


def test_a_workbook_leaves_out_what_is_hidden_and_names_formulas_with_no_result(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Prices"], ["Part", "Cost", "Price"], ["Old", 1, 2], ["Valve", 3, "=B4*2"]):
        book.active.append(row)
    book.active.row_dimensions[3].hidden = book.active.column_dimensions["B"].hidden = True
    book.create_sheet("Wages").append(["Secret"])
    book["Wages"].sheet_state = "hidden"

    document, note = read(tmp_path, "a.xlsx", saved(book))

    assert document.body == "## Sheet\n\nPrices\n\n| Part | Price |\n| --- | --- |\n| Valve |  |"
    assert "formulas with no saved result" in note.cause


def test_a_sheet_keeps_its_page_header_and_the_rows_that_a_filter_hides(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet["A1"], sheet["A2"], sheet.auto_filter.ref = "Part", "Valve", "A1:A2"
    sheet.auto_filter.add_filter_column(0, ["Pump"])
    sheet.row_dimensions[2].hidden = True
    sheet.oddHeader.left.text, sheet.oddFooter.right.text = "QX-204", "Page &P of &N"
    assert body(tmp_path, "a.xlsx", saved(book)) == "## Sheet\n\nQX-204\n\nPart\n\nValve"


@pytest.mark.timeout(10)
def test_a_sheet_is_read_without_visiting_the_empty_cells_between_its_corners(tmp_path):
    """This rests on openpyxl's private `_cells`."""
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "First", "Last"
    assert body(tmp_path, "a.xlsx", saved(book)) == "## Sheet\n\nFirst\n\nLast"


def test_a_chart_gives_its_values_in_their_format(tmp_path):
    data, deck = CategoryChartData(number_format="0%"), pptx.Presentation()
    data.categories = [datetime.date(2026, 1, 1)]
    data.add_series("Share", [0.25])
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 900, 900, data)
    assert body(tmp_path, "a.pptx", saved(deck)).endswith("|  | Share |\n| --- | --- |\n| 2026-01-01 | 25% |")


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "locked with a password"),
        (lambda: saved(docx.Document())[:5000], "damaged"),
        (lambda: zipped({"a.txt": "Another kind of archive"}), "damaged, or is not in the format"),
        (lambda: zipped({"content.xml": bytes(40 * limits.MIB)}), "expands past its limit of 32 MiB"),
    ],
)
def test_a_file_that_cannot_be_opened_is_named(tmp_path, extension, make, cause):
    [problem] = read(tmp_path, f"a.{extension}", make())
    assert cause in problem.cause


def test_a_small_file_cannot_ask_for_an_endless_table(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.merged_cells.add("A1:XFD1048576")
    cell = '<table:table-cell table:number-columns-repeated="999999999"/>'
    files = {
        "a.xlsx": saved(book),
        "a.odt": odt(f"<table:table><table:table-row>{cell}</table:table-row></table:table>"),
        "rows.odt": odt(
            '<table:table><table:table-row table:number-rows-repeated="999999999"/></table:table>'
        ),
        "a.html": "<table>" + "<tr><td colspan=1000>a<td colspan=1000>b" * 600,
    }
    monkeypatch.setattr(limits, "TABLE_CELLS", 10_000)
    for name, content in files.items():
        assert "more than 10,000 cells" in read(tmp_path, name, content)[0].cause
