from importlib.metadata import EntryPoint

import pytest

from secondear.records.errors import InputError
from secondear.scorers import plugins


def test_a_plugin_that_cannot_be_imported_is_named(monkeypatch):
    point = EntryPoint("acme", "no_such_package:scorer", "secondear.scorers")
    monkeypatch.setattr(plugins, "entry_points", lambda group: [point])
    plugins._loaded.cache_clear()
    with pytest.raises(InputError, match=r'"acme" .* No module named .* uninstall'):
        plugins.plugin_scorers()
