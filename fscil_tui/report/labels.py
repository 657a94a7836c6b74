"""A row's name, as the parts that it is made of."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Word:
    """One setting in a name, such as `lr=0.1`."""

    text: str
    key: str = ""
    value: str = ""


@dataclass(frozen=True)
class Label:
    """A method, recipe or run, and the settings that tell its rows apart."""

    head: str
    words: tuple[Word, ...] = ()
    tail: str = ""  # in brackets, if nothing else sets the row apart

    def __str__(self) -> str:
        text = ", ".join([self.head, *(word.text for word in self.words)])
        return f"{text} ({self.tail})" if self.tail else text

    def plus(self, word: Word) -> "Label":
        return replace(self, words=(*self.words, word))
