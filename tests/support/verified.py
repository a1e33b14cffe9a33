"""Diagnose a model, and hold its stored form to its certificate."""

import separability as sep


def verified(*model, **options):
    """A diagnosis, whose stored form must verify unless it says that it is not proved."""
    found = sep.diagnose(*model, **options)
    stored = sep.load(found.to_json())
    assert str(stored) == str(found)
    assert stored.verify(*model, **options) == (found.stop is sep.Stop.PROVED)
    return found
