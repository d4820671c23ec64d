"""What would change its meaning as bare text reads the same in every format that can say it."""

import docx
import openpyxl
import pptx
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from testkit.samples import body, odt, pdf, saved, word

SENTENCE = "Up to 10⁶ parts of CO₂ cost ~~500~~ 300"
RUNS = [("Up to 10", ""), ("6", "sup"), (" parts of CO", ""), ("2", "sub"), (" cost ", ""), ("500", "del")]
RUNS.append((" 300", ""))
ROWS = [["Region", "Owner", "Pager"], ["North", "", "555"], ["", "Birch", "556"]]
"""North is merged over two rows."""
TABLE = "| Region | Owner | Pager |\n| --- | --- | --- |\n| North |  | 555 |\n| North | Birch | 556 |"


def marked(plain="{}", **forms):
    return "".join(forms.get(style.replace("del", "struck"), plain).format(text) for text, style in RUNS)


def in_word():
    run = "<w:r><w:rPr>%s</w:rPr><w:t>{}</w:t></w:r>"
    sup, sub = (run % f'<w:vertAlign w:val="{shift}script"/>' for shift in ("super", "sub"))
    return word(f"<w:p>{marked(run % '', sup=sup, sub=sub, struck=run % '<w:strike/>')}</w:p>")


def in_odt():
    settings = {"sup": 'text-position="super 58%"', "sub": 'text-position="-33% 58%"'}
    settings["struck"] = 'text-line-through-style="solid"'
    styles = "".join(
        f'<style:style style:name="{name}"><style:text-properties style:{setting}/></style:style>'
        for name, setting in settings.items()
    )
    spans = {name: f'<text:span text:style-name="{name}">{{}}</text:span>' for name in settings}
    return odt(f"<text:p>{marked(**spans)}</text:p>", styles)


def in_slides():
    deck = pptx.Presentation()
    box = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 100, 100)
    settings = {"sup": {"baseline": "30000"}, "sub": {"baseline": "-25000"}, "del": {"strike": "sngStrike"}}
    for text, style in RUNS:
        run = box.text_frame.paragraphs[0].add_run()
        run.text = text
        run.font._element.attrib.update(settings.get(style, {}))
    return saved(deck)


def in_sheet():
    book = openpyxl.Workbook()
    fonts = {"sup": {"vertAlign": "superscript"}, "sub": {"vertAlign": "subscript"}, "del": {"strike": True}}
    book.active["A1"] = CellRichText([TextBlock(InlineFont(**fonts.get(s, {})), text) for text, s in RUNS])
    return saved(book)


def in_pdf(canvas):
    left = 50
    for text, style in RUNS:
        size, rise = {"sup": (8, 5), "sub": (8, -3)}.get(style, (12, 0))
        canvas.setFont("Helvetica", size)
        canvas.drawString(left, 500 + rise, text)
        right = left + canvas.stringWidth(text)
        if style == "del":
            canvas.line(left, 504, right, 504)
        left = right


TAGGED = marked(sup="<sup>{}</sup>", sub="<sub>{}</sub>", struck="<s>{}</s>")
STYLED = "<style>.a{vertical-align:super}.b{vertical-align:sub}.c{text-decoration:line-through}</style>"
STYLED += marked(sup="<i class=a>{}</i>", sub="<i class=b>{}</i>", struck="<i class=c>{}</i>")


@pytest.mark.parametrize(
    "name, make",
    [
        ("a.html", lambda: TAGGED),
        ("styled.html", lambda: STYLED),
        ("a.md", lambda: TAGGED),
        ("a.csv", lambda: f"id,body\n1,{TAGGED}"),
        ("a.eml", lambda: f"Subject: Parts\nContent-Type: text/html\n\n{TAGGED}"),
        ("a.rst", lambda: marked(sup=r"\ :sup:`{}`", sub=r"\ :sub:`{}`", struck=":strike:`{}`")),
        ("a.adoc", lambda: marked(sup="^{}^", sub="~{}~", struck="[.line-through]#{}#")),
        ("a.docx", in_word),
        ("a.odt", in_odt),
        ("a.pptx", in_slides),
        ("a.xlsx", in_sheet),
        ("a.pdf", lambda: pdf(in_pdf)),
    ],
)
def test_raised_lowered_and_struck_text(tmp_path, name, make):
    assert body(tmp_path, name, make()).splitlines()[-1] == SENTENCE


def merged(table):
    for row, texts in enumerate(ROWS):
        for column, text in enumerate(texts):
            table.cell(row, column).text = text
    table.cell(1, 0).merge(table.cell(2, 0))


def word_table():
    document = docx.Document()
    merged(document.add_table(3, 3))
    return saved(document)


def slide_table():
    deck = pptx.Presentation()
    merged(deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(3, 3, 0, 0, 900, 900).table)
    return saved(deck)


def sheet_table():
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    return saved(book)


def odt_table():
    cells = [
        [f"<table:table-cell><text:p>{text}</text:p></table:table-cell>" for text in row] for row in ROWS
    ]
    cells[1][0] = cells[1][0].replace(">", ' table:number-rows-spanned="2">', 1)
    cells[2][0] = "<table:covered-table-cell/>"
    rows = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in cells)
    return odt(f"<table:table>{rows}</table:table>")


HTML_TABLE = """<table><tr><th>Region<th>Owner<th>Pager
<tr><td rowspan=2><p>North<td><td><p>555<tr><td>Birch<td>556</table>"""
RST_TABLE = """
+--------+-------+-------+
| Region | Owner | Pager |
+========+=======+=======+
| North  |       | 555   |
|        +-------+-------+
|        | Birch | 556   |
+--------+-------+-------+
"""


@pytest.mark.parametrize(
    "name, make",
    [
        ("a.html", lambda: HTML_TABLE),
        ("a.md", lambda: HTML_TABLE),
        ("a.rst", lambda: RST_TABLE),
        ("a.adoc", lambda: "|===\n|Region |Owner |Pager\n\n.2+|North\n|\n|555\n\n|Birch |556\n|==="),
        ("a.docx", word_table),
        ("a.odt", odt_table),
        ("a.pptx", slide_table),
        ("a.xlsx", sheet_table),
    ],
)
def test_empty_and_merged_cells_keep_every_value_in_its_column(tmp_path, name, make):
    assert body(tmp_path, name, make()).endswith(TABLE)


@pytest.mark.parametrize(
    "name, content, wanted",
    [
        ("a.html", "<ol start=5><li>Close<li>Lock</ol>", "5. Close\n6. Lock"),
        ("a.html", "<ol type=a start=2><li>Close<li value=9>Lock</ol>", "- (b) Close\n- (i) Lock"),
        ("a.html", "<ol reversed><li>Close<li>Lock</ol>", "- (2) Close\n- (1) Lock"),
        ("a.rst", "5. Close\n#. Lock", "5. Close\n\n6. Lock"),
        ("a.adoc", "[start=5]\n. Close\n. Lock", "5. Close\n6. Lock"),
        ("a.adoc", "[loweralpha, start=3]\n. Close\n. Lock", "c. Close\nd. Lock"),
        ("a.rst", "(a) Close", "- (a) Close"),
        ("a.html", "5 <font face=Symbol>m</font>g <i style='font-family: Wingdings'>þ</i>", "5 μg ☑"),
        (
            "a.html",
            "<ul><li data-inline-task-id=1 class=checked>A<li data-inline-task-id=2>B",
            "- ☑ A\n- ☐ B",
        ),
        ("a.html", "<span style='display:block'>12</span>34", "12\n\n34"),
        ("a.adoc", "[separator=¦]\n|===\n¦a|b ¦c\n|===", "| a\\|b | c |\n| --- | --- |"),
        ("a.md", "{% if a %}5{% else %}50{% endif %} users {# Old #}", "5 / 50 users"),
        ("a.mdx", '<ParamField path="k" default="20">Rows</ParamField>', "path: k, default: 20 Rows"),
        ("a.csv", "id,body\n1,It&#39;s R&amp;D", "It's R&D"),
        ("a.html", "1<math><mfrac><mn>3</mn><mn>4</mn></mfrac></math> cups", "1 3/4 cups"),
        ("a.html", 'Pay 40<sup><a href="#n">2</a></sup> or x<sup>k+1</sup>', "Pay 40[2] or x^(k+1)"),
        ("a.html", "<input type=checkbox checked>Yes <input type=checkbox>No", "☑ Yes ☐ No"),
        ("a.html", "<p>To<input value=Leeds><input type=password value=x>", "To Leeds"),
        ("a.html", '<img alt="A red valve" src="data:,x"> <img alt="a.png" src=a.png>', "![A red valve]"),
        ("a.md", "&frac34; of 5&nbsp;&micro;g, and `&amp;`", "¾ of 5 µg, and `&amp;`"),
        ("a.md", "---\ndescription: About valves.\n---\nText.", "About valves.\n\nText."),
    ],
)
def test_numbers_fractions_boxes_and_descriptions(tmp_path, name, content, wanted):
    assert body(tmp_path, name, content) == wanted
