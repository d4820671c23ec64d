"""Makes files, and reads them in this process."""

import io

from reportlab.pdfgen.canvas import Canvas

from hybridrag.documents.model import Fields, File, Parsed
from hybridrag.documents.reading import read_file


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def read(folder, name, content, **fields):
    return list(read_file(File(name, write(folder, {name: content}) / name), Fields(**fields)))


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
