"""Normalization of participant metadata: names, and speaker labels to CHAT roles."""

import re
import unicodedata
from functools import lru_cache
from pathlib import PurePath

TARGET_CHILD = "Target_Child"
UNKNOWN_ROLE = "Unidentified"  # an unlabelled speaker in a file that labels other speakers

# Each role with its space-separated aliases. CHAT's role for an aunt or an uncle is Relative.
_CAREGIVER_ALIASES = {
    "Mother": "mot mom mum mam mommy mummy mama mamma mamá maman mutter madre mère",
    "Father": "fat dad daddy papa papá vater padre père",
    "Parent": "",
    "Grandmother": "grm gma gmo grandma granny",
    "Grandfather": "grf gpa gfa grandpa grandad granddad",
    "Grandparent": "",
    "Relative": "",
    "Aunt": "aun auntie",
    "Uncle": "unc",
    "Caretaker": "",
    "Caregiver": "carer",
    "Babysitter": "",
    "Nanny": "",
}
_OTHER_ALIASES = {
    TARGET_CHILD: "chi child baby infant toddler kid kind enfant niño niña",
    "Investigator": "inv exp experimenter researcher interviewer observer obs",
    "Brother": "bro",
    "Sister": "sis",
    "Sibling": "sib",
    "Adult": "adu",
    "Teacher": "",
    "Visitor": "",
    "Friend": "",
    "Playmate": "",
    UNKNOWN_ROLE: "",
}
CAREGIVER_ROLES = tuple(_CAREGIVER_ALIASES)
_ROLES_BY_ALIAS = {
    alias: role
    for role, aliases in (_CAREGIVER_ALIASES | _OTHER_ALIASES).items()
    for alias in (role.lower(), *aliases.split())
}


def compute_name_key(name: str) -> str:
    """Return a comparison key for `name` that ignores case and word separators."""
    return re.sub(r"[ _-]+", "_", name.strip().lower())


@lru_cache(maxsize=1 << 12)
def sanitize_name(name: str) -> str:
    """Return `name` without stray whitespace, surrounding punctuation or control characters.

    Otherwise a typo would create a second child, and a control code could reach the terminal.
    """
    normalized = " ".join(unicodedata.normalize("NFKC", name).split())
    return "".join(filter(str.isprintable, normalized)).strip(" .,:*")


@lru_cache(maxsize=1 << 12)
def find_known_role(label: str) -> str:
    """Return the role for a `label` such as "MOT" or "Mom", or "" if it is not recognized."""
    return _ROLES_BY_ALIAS.get(compute_name_key(sanitize_name(label)), "")


def resolve_role(label: str) -> str:
    """Return the known role for `label`, or else the sanitized label, or else `UNKNOWN_ROLE`."""
    return find_known_role(label) or sanitize_name(label) or UNKNOWN_ROLE


def get_directory_name(directory: str) -> str:
    """Return the name of the directory or zip at the path `directory`, for use as a child's."""
    return sanitize_name(PurePath(directory).name.removesuffix(".zip"))
