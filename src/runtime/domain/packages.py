"""The packages that an environment asks for."""

from msgspec import Struct


class Packages(Struct, frozen=True, kw_only=True):
    """The fields stand in the order of their installation."""

    system: tuple[str, ...] = ()
    python: tuple[str, ...] = ()
    npm: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.system or self.python or self.npm)

    def over(self, base: "Packages") -> "Packages":
        """A template's lists, and then these."""
        return Packages(
            system=tuple(dict.fromkeys(base.system + self.system)),
            python=tuple(dict.fromkeys(base.python + self.python)),
            npm=tuple(dict.fromkeys(base.npm + self.npm)),
        )


NO_PACKAGES = Packages()
