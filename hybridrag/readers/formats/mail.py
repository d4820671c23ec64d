"""One email."""

from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart

from w3lib.encoding import resolve_encoding

from hybridrag.currency.dates import day_of
from hybridrag.readers.formats import Input, single_document
from hybridrag.readers.formats.html import html_as_markdown
from hybridrag.readers.model import Item, Skipped, Unreadable

_SHOWN = ("From", "To", "Cc", "Date")


def read_mail(file: Input) -> Iterator[Item]:
    message = message_from_bytes(
        file.stream.read().removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default
    )
    if not (message["From"] or message["Subject"]):
        raise Unreadable("has no From or Subject line, so it is not an email. Save it again as EML.")
    unread: list[str] = []
    body = _message(message, unread, file.encoding)
    yield from single_document(file.path, message["Subject"], body, updated=day_of(message["Date"]))
    if unread:
        yield Skipped(file.path, f"is indexed without its attachments ({', '.join(unread)[:200]}).")


def content_of(part: MIMEPart, encoding: str | None = None) -> str:
    charset = part.get_content_charset() or encoding or "utf-8"
    try:
        return str(part.get_payload(decode=True), resolve_encoding(charset) or charset)  # type: ignore[arg-type]
    except LookupError:
        raise Unreadable(
            f'declares the charset "{charset[:40]}", which is not known. Save it as UTF-8.'
        ) from None


def _message(message: MIMEPart, unread: list[str], encoding: str | None) -> str:
    headers = "\n".join(f"{name}: {message[name]}" for name in _SHOWN if message[name])
    return "\n\n".join(filter(None, [headers, *_shown(message, unread, encoding)]))


def _shown(part: MIMEPart, unread: list[str], encoding: str | None) -> Iterator[str]:
    kind, parts = part.get_content_type(), list(part.iter_parts())
    if kind == "message/rfc822":
        forwarded = part.get_content()
        yield f"## {forwarded['Subject'] or ''}\n\n{_message(forwarded, unread, encoding)}"
    elif kind == "multipart/alternative":
        # They are in the order of the sender's preference, best last.
        readable = [
            one for one in parts if one.is_multipart() or one.get_content_subtype() in {"plain", "html"}
        ]
        yield from _shown(readable[-1], unread, encoding) if readable else ()
    elif parts:
        for inner in parts:
            yield from _shown(inner, unread, encoding)
    elif kind in {"text/plain", "text/html"} and not part.is_attachment():
        text = "\n".join(map(str.rstrip, content_of(part, encoding).splitlines())).strip("\n")
        yield html_as_markdown(text) if kind == "text/html" else text
    elif not part["Content-ID"] or part.is_attachment():
        unread.append(part.get_filename() or kind)
