"""How the functions in the pods reach a lab's database."""

import pytest

from pqlab.studies.registration.core_host import CoreHost
from pqlab.testbed.spec import FiveGSpec

pytestmark = pytest.mark.fast

DATABASE = "127.0.0.1:27017/pqlab_registration?directConnection=true"


@pytest.mark.parametrize(
    ("typed", "address", "in_a_pod"),
    [
        ("localhost/open5gs", "localhost:27017", DATABASE),
        ("lab:w%40lrus@db:27018/open5gs", "db:27018", f"lab:w%40lrus@{DATABASE}&authSource=open5gs"),
        ("lab:walrus@db/open5gs?authSource=admin", "db:27017", f"lab:walrus@{DATABASE}&authSource=admin"),
    ],
)
def test_the_login_is_kept_for_the_studys_own_database_and_is_never_shown(typed, address, in_a_pod):
    network = FiveGSpec(mongodb=f"mongodb://{typed}")
    core = CoreHost(host=None, network=network, paths={}, launcher=[], first_subscriber=None)
    assert core.database_address == address
    assert core.database_uri_in_a_pod() == f"mongodb://{in_a_pod}"
    assert "lrus" not in repr(core)
