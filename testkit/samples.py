"""Makes files, and reads them in this process."""

import io
import zipfile

from reportlab.pdfgen.canvas import Canvas

from hybridrag.readers.model import FieldNames, File, Parsed
from hybridrag.readers.reading import read_file


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def read(folder, name, content, *, encoding=None, **fields):
    file = File(name, write(folder, {name: content}) / name, encoding=encoding, named=True)
    return list(read_file(file, FieldNames(**fields)))


def body(folder, name, content):
    [document] = read(folder, name, content)
    assert isinstance(document, Parsed), document
    return document.body


def triples(items):
    return [(item.id, item.title, item.body) if isinstance(item, Parsed) else item.cause for item in items]


def pdf(*pages, title=None, **options):
    """A page is its text, or a function that draws it."""
    file = io.BytesIO()
    canvas = Canvas(file, **options)
    if title:
        canvas.setTitle(title)
    for page in pages:
        if callable(page):
            page(canvas)
        else:
            text = canvas.beginText(40, 800)
            text.textLines(page)
            canvas.drawText(text)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def word(text, **parts):
    """A DOCX of this XML. Each other part is named by its kind, such as `numbering`, which is its id too."""

    def links(targets):
        return "<Relationships>{}</Relationships>".format(
            "".join(f'<Relationship Id="{kind}" Type="t/{kind}" Target="{to}"/>' for kind, to in targets)
        )

    spaces = 'xmlns:w="w" xmlns:m="m" xmlns:r="r"'
    return zipped(
        {
            "_rels/.rels": links([("officeDocument", "word/document.xml")]),
            "word/_rels/document.xml.rels": links((kind, f"{kind}.xml") for kind in parts),
            "word/document.xml": f"<w:document {spaces}><w:body>{text}</w:body></w:document>",
            **{f"word/{kind}.xml": f"<w:{kind} {spaces}>{xml}</w:{kind}>" for kind, xml in parts.items()},
        }
    )


def odt(text, styles=""):
    spaces = " ".join(
        f'xmlns:{name}="{name}"' for name in ("office", "text", "table", "style", "draw", "svg")
    )
    inside = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    inside += f"<office:body><office:text>{text}</office:text></office:body>"
    return zipped({"content.xml": f"<office:document-content {spaces}>{inside}</office:document-content>"})


def shelves(name, count):
    """A text with one passage on each page, with either splitter."""
    return "".join(f"Shelf {name}{n} holds {n * 7} {name}{n % 9}.\f" for n in range(count))
