"""The public interface changes only on purpose, and all of it is documented."""

import inspect
import re

import pytest
from support.public_names import LISTING, listing, public_objects

pytestmark = pytest.mark.fast


def test_every_name_signature_command_and_flag_is_as_listed():
    assert listing() == LISTING.read_text(), (
        "If you added something, run `python tests/support/public_names.py`. "
        "Whatever a user could call before must keep working."
    )


def test_every_public_function_and_class_has_a_docstring_that_names_its_arguments():
    undocumented = []
    for name, public in public_objects():
        if not (inspect.isfunction(public) or inspect.isclass(public)):
            continue
        docstring = public.__doc__ or ""
        if not docstring:
            undocumented.append(name)
        if inspect.isclass(public) and issubclass(public, Exception):
            continue
        for argument in inspect.signature(public).parameters:
            if not re.search(rf"^\s+\**{argument}:", docstring, re.MULTILINE):
                undocumented.append(f"{name}({argument})")
    assert undocumented == []
