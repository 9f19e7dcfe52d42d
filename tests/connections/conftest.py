import pytest

from providers.builtin.files import DownloadError, download
from tests.support.needs import require


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """The starter's smaller sibling as a GGUF file. Its weights stay in the Hugging Face cache between runs."""
    try:
        return download("HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path_factory.mktemp("models"), lambda share: None)
    except DownloadError as error:
        require(False, str(error))
