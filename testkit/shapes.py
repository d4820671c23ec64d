"""Texts that a splitter might take quadratic time on. Each function makes one of about the given length."""


def _repeated(head, part):
    def make(length):
        parts, size = [head], 0
        while size < length:
            parts.append(part(len(parts)))
            size += len(parts[-1])
        return "".join(parts)

    return make


SHAPES = {
    "one line of words": _repeated("", lambda n: f"word{n} "),
    "one line of sentences": _repeated("", lambda n: f"This is sentence {n} of many. "),
    "one line of Chinese": _repeated("", lambda n: f"倒排索引把第{n}个词映射到文档。"),
    "one word": _repeated("", lambda n: f"x{n}"),
    "a table": _repeated("| Name | Port |\n|---|---|\n", lambda n: f"| service {n} | {n % 65536} |\n"),
    "a nest of lists": _repeated("", lambda n: f"{'  ' * (n % 40)}- item {n}\n"),
    "a code block": _repeated("```\n", lambda n: f"value_{n} = [{n}](\n"),
}
