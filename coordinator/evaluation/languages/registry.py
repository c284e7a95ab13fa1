"""The languages that the evaluator knows."""

from coordinator.evaluation.languages.generic import Generic
from coordinator.evaluation.languages.go import Go
from coordinator.evaluation.languages.interface import Language
from coordinator.evaluation.languages.java import Java
from coordinator.evaluation.languages.javascript import JavaScript
from coordinator.evaluation.languages.python import Python
from coordinator.evaluation.languages.rust import Rust
from coordinator.evaluation.parsing.file_names import extension

GENERIC = Generic()
# A folder that has several languages runs their commands in this order.
LANGUAGES: tuple[Language, ...] = (Python(), JavaScript(), Go(), Rust(), Java(), GENERIC)

_BY_EXTENSION = {suffix: language for language in LANGUAGES for suffix in language.grammars}


def language_of(path: str) -> Language:
    """Return the language that parses the file, or the generic one, which parses nothing."""
    return _BY_EXTENSION.get(extension(path), GENERIC)
