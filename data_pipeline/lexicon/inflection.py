"""Nouns and adjectives in agreement with a number. Forms have no diacritics."""

from dataclasses import dataclass

from khutwa.reasoning.number_words import Case, spell_count
from khutwa.reasoning.numbers import Number

_NO_ALEF = ("ة", "ى", "ا", "اء", "أ", "كيلو", "يورو", "يو")  # the accusative does not show on these


def _dual(word: str, case: Case) -> str:
    stem = word[:-1] + {"ة": "ت", "ى": "ي", "ا": "و"}.get(word[-1], word[-1])
    return stem + ("ان" if case == "nom" else "ين")


@dataclass(frozen=True)
class Adjective:
    masculine: str
    feminine: str  # plurals of things take this form too

    def singular(self, feminine: bool, case: Case) -> str:
        if feminine:
            return self.feminine
        diptote = not self.feminine.endswith("ة")  # أحمر (red), آخر (other) and their kind
        return self.masculine + "ا" * (case == "acc" and not diptote)

    def dual(self, feminine: bool, case: Case) -> str:
        word = self.feminine if feminine else self.masculine
        return _dual(word[:-1] + "و" if word.endswith("اء") else word, case)


_ONE, _TWO = Adjective("واحد", "واحدة"), Adjective("اثن", "اثنة")  # the stems of their forms


@dataclass(frozen=True)
class Noun:
    singular: str
    plural: str  # as after 3 to 10; the same as the singular for an abbreviation such as سم (cm)
    feminine: bool
    human: bool = False
    tail: str = ""  # the رصاص of قلم رصاص (pencil)

    @classmethod
    def read(cls, entry: str, human: bool = False) -> "Noun":
        """From `قلم أقلام m`, and a tail if any. A capital M or F marks people."""
        singular, plural, gender, *tail = entry.split()
        return cls(singular, plural, gender in "fF", human or gender.isupper(), " ".join(tail))

    def _joined(self, head: str) -> str:
        return f"{head} {self.tail}" if self.tail else head

    def one(self, case: Case = "gen") -> str:
        shows = not (self.tail or self.singular == self.plural or self.singular.endswith(_NO_ALEF))
        return self._joined(self.singular + "ا" * (case == "acc" and shows))

    def two(self, case: Case) -> str:
        dual = _dual(self.singular, case)
        return self._joined(dual[:-1] if self.tail else dual)

    def many(self) -> str:
        return self._joined(self.plural)

    def definite(self, plural: bool = False) -> str:
        head = self.plural if plural else self.singular
        return f"{head} ال{self.tail}" if self.tail else f"ال{head}"

    def after(self, number: Number, adjective: Adjective | None = None) -> str:
        """The form that follows a number: 3 أقلام, 11 قلما, 100 قلم, 2.5 قلم (pens)."""
        form = count_form(number.value.numerator) if number.value.denominator == 1 else 0
        case: Case = "acc" if form == 2 else "gen"
        noun = self.many() if form == 1 else self.one(case)
        if not adjective:
            return noun
        return f"{noun} {adjective.singular(self.feminine or form == 1, case)}"

    def counted(
        self,
        number: Number,
        case: Case | None,
        words: bool = False,
        adjective: Adjective | None = None,
    ) -> str:
        """The whole phrase: `قلمان` (two pens), `5 أقلام` or, with `words`, `خمسة أقلام`."""
        whole = number.text.isdigit() and self.singular != self.plural
        if whole and case and number.text in ("1", "2"):
            adjectives = [adjective] if adjective else []
            if number.text == "2":
                if self.two(case) == self.plural:  # لاعبين is also "players"
                    adjectives.append(_TWO)
                return " ".join(
                    [self.two(case), *(a.dual(self.feminine, case) for a in adjectives)]
                )
            forms = (each.singular(self.feminine, case) for each in (*adjectives, _ONE))
            return " ".join([self.one(case), *forms])
        spelled = words and whole and spell_count(int(number.text), self.feminine, case)
        return f"{spelled or number.text} {self.after(number, adjective)}"


def count_form(count: int) -> int:
    """0 if a genitive singular follows (100), 1 a plural (3 to 10), 2 an accusative (11 to 99)."""
    return (count % 100 > 2) + (count % 100 > 10)
