"""Gonzalez & Martin's (2011) Hierarchy of Social Information."""

from enum import IntEnum

from games.errors import unknown


class Level(IntEnum):
    """Each level shows everything that the one before it shows, and more."""

    NONSOCIAL = 0
    MINIMAL = 1
    EXPERIENTIAL = 2
    DESCRIPTIVE = 3
    CULTURAL = 4

    def __str__(self) -> str:
        return self.name.lower()

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    @classmethod
    def parse(cls, name: "str | Level") -> "Level":
        try:
            return cls[str(name).strip().upper()]
        except KeyError:
            raise unknown("level", name, map(str, cls)) from None
