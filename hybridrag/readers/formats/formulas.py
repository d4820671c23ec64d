"""Formulas on one line, from MathML and from Office's own markup. Neither tree has namespaces."""

from typing import Any

from hybridrag.readers.formats.markup import fraction, grouped, subscript, superscript


def mathml_text(element: Any) -> str:
    if element.tag in {"annotation", "annotation-xml", "mphantom"}:
        return ""
    parts = [mathml_text(child) for child in element]
    match element.tag, parts:
        case "mfrac", [above, below]:
            return fraction(above, below)
        case "msup" | "mover", [base, raised]:
            return base + superscript(raised)
        case "msub" | "munder", [base, lowered]:
            return base + subscript(lowered)
        case "msubsup" | "munderover", [base, lowered, raised]:
            return base + subscript(lowered) + superscript(raised)
        case "mroot", [base, degree]:
            return f"{superscript(degree)}√{grouped(base)}"
        case "msqrt", _:
            return f"√{grouped(''.join(parts))}"
        case "mfenced", _:
            return f"{element.get('open', '(')}{', '.join(parts)}{element.get('close', ')')}"
        case "mtable" | "mtr", _:
            return f"[{', '.join(parts)}]"
    return (element.text or "").strip() + "".join(parts)


def office_math_text(element: Any) -> str:
    def part(name: str) -> str:
        return "".join(map(office_math_text, element.findall(name)))

    def setting(name: str, default: str) -> str:
        return str(next(iter(element.xpath(f"*[1]/{name}/@val")), default))

    match element.tag:
        case "t":
            return element.text or ""
        case "del":
            return ""
        case "f":
            return fraction(part("num"), part("den"))
        case "sSup" | "sSub" | "sSubSup":
            return part("e") + subscript(part("sub")) + superscript(part("sup"))
        case "sPre":
            return subscript(part("sub")) + superscript(part("sup")) + part("e")
        case "limLow" | "limUpp":
            return part("e") + (subscript if element.tag == "limLow" else superscript)(part("lim"))
        case "rad":
            return f"{superscript(part('deg'))}√{grouped(part('e'))}"
        case "nary":
            return f"{setting('chr', '∫')}{subscript(part('sub'))}{superscript(part('sup'))} {part('e')}"
        case "func":
            return f"{part('fName')} {part('e')}"
        case "acc" | "bar":
            return part("e") + setting("chr", "\u0302" if element.tag == "acc" else "\u0305")
        case "d":
            terms = setting("sepChr", "|").join(map(office_math_text, element.findall("e")))
            return setting("begChr", "(") + terms + setting("endChr", ")")
        case "m" | "mr" | "eqArr":
            return f"[{', '.join(map(office_math_text, element.xpath('mr | e')))}]"
    return "".join(map(office_math_text, element))
