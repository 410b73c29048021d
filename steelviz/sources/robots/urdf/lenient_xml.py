"""Takes out of a file what the XML parsers of ROS and Bullet pass over, and expat refuses."""

import re

_UNREAD = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|<!--.*?(?:-->|(\Z))|<\?xml\s[^<>]*>", re.DOTALL)


def well_formed(text: str) -> str:
    """Drop comments, which may hold "--", a declaration that is not first, and trailing NULs.

    Every line keeps its number.
    """

    def blank(match: re.Match[str]) -> str:
        is_kept = match[1] is not None or match[2] is not None  # a comment with no end is a fault
        return match[0] if is_kept else "\n" * match[0].count("\n")

    return _UNREAD.sub(blank, text.rstrip("\0 \r\n"))
