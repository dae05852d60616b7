import pytest
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.vars.manager import VariableManager

init_plugin_loader()


@pytest.fixture
def load_inventory(tmp_path):
    """Returns Ansible's own variable manager for an INI inventory and its group_vars."""

    def load(hosts, **group_vars):
        (tmp_path / "hosts.ini").write_text(hosts)
        (tmp_path / "group_vars").mkdir()
        for group, text in group_vars.items():
            (tmp_path / "group_vars" / f"{group}.yml").write_text(text)
        loader = DataLoader()
        return VariableManager(loader=loader, inventory=InventoryManager(loader, [str(tmp_path / "hosts.ini")]))

    return load
