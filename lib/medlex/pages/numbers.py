"""The reports write shares in per cent, a zero before every decimal point, and a true minus sign."""

from collections.abc import Sequence

MISSING = "–"


def decimal(value: float | None, digits: int = 3, sign: str = "") -> str:
    if value is None:
        return MISSING
    return f"{round(value, digits) + 0.0:{sign},.{digits}f}".replace("-", "−")


def signed(value: float | None, digits: int = 3) -> str:
    return decimal(value, digits, "+")


def percent(share: float | None, digits: int = 1) -> str:
    return MISSING if share is None else f"{decimal(100 * share, digits)}%"


def points(difference: float | None, digits: int = 1) -> str:
    """Format a difference of two shares in percentage points, with its sign."""
    return MISSING if difference is None else signed(100 * difference, digits)


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else decimal(p)


def p_clause(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def setting(value: float) -> str:
    """Format a setting's value with the digits that it was given."""
    return f"{value:,.10f}".rstrip("0").rstrip(".").replace("-", "−")


def listed(parts: Sequence[str]) -> str:
    """Join one or more parts as a sentence does: "a, b and c"."""
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
