"""`import oqs`, which must load the liboqs that the agent is built with."""

import json
import subprocess
import sys
import sysconfig

# Starting any program raises ZeroDivisionError.
GUARD = "import sys; sys.addaudithook(lambda event, _: 1 / (event not in ('subprocess.Popen', 'os.system')))"
IMPORT_AND_REPORT = "import oqs, json; print(json.dumps([oqs.native()._name, oqs.oqs_version()]))"


def import_oqs(beforehand=""):
    """Import it in a fresh Python that knows nothing of pqlab."""
    code = "\n".join([GUARD, beforehand, IMPORT_AND_REPORT])
    return subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True)


def test_import_oqs_is_silent_and_loads_the_agents_liboqs(catalogue):
    result = import_oqs()
    assert result.stderr == ""
    library, version = json.loads(result.stdout)
    assert library == f"{sysconfig.get_path('purelib')}/_pqlab_liboqs.so"
    assert version == catalogue.manifest["hosts"]["server"]["libraries"]["liboqs"]


def test_without_the_library_import_oqs_names_the_remedy_and_fetches_nothing():
    result = import_oqs("import _pqlab_oqs_import as hook; hook.LIBRARY += '.gone'")
    assert "`make env` builds it" in result.stderr
    assert "ZeroDivisionError" not in result.stderr
