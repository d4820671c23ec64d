"""The values of `--metadata`."""

from hybridrag.errors import InvalidInput


def pairs(arguments: list[str] | None) -> list[tuple[str, str]]:
    found = []
    for argument in arguments or ():
        key, equals, value = argument.partition("=")
        if not (key and equals):
            raise InvalidInput(f'--metadata takes KEY=VALUE, not "{argument}".')
        found.append((key, value))
    return found
